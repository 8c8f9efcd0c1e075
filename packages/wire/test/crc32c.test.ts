import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { crc32cByBits } from "../../../test/support/pdus.js";
import { crc32c, crc32cOfHeader, Random, viewOf } from "@nvmeof/wire";

it("agrees at every length around those where its method changes, whatever came before", () => {
  const bytes = new Random(7).fill(new Uint8Array(40_000));
  const lengths = [0, 256, 4080, 16_370, 32_760].flatMap((from) =>
    Array.from({ length: 40 }, (_, i) => from + i),
  );
  // From the longest down, so that each finds the leavings of a longer one.
  for (const length of lengths.toReversed()) {
    const message = bytes.subarray(length % 7, (length % 7) + length);
    expect(crc32c(message), `${length} bytes`).toBe(crc32cByBits(message));
  }
});

it("sums a header where it lies", () => {
  const bytes = new Random(8).fill(new Uint8Array(140));
  for (let length = 0; length <= 128; length++) {
    const at = length % 11;
    expect(crc32cOfHeader(viewOf(bytes), at, length)).toBe(
      crc32cByBits(bytes.subarray(at, at + length)),
    );
  }
});

it("gives the same sums without WebAssembly", () => {
  const script = `import { crc32c } from "@nvmeof/wire";
      console.log(typeof WebAssembly, crc32c(Buffer.alloc(5000, "nvme"), 0xdeadbeef));`;
  const flags = ["--jitless", "--input-type=module", "-e", script];
  const { stdout } = spawnSync(process.execPath, flags, { encoding: "utf8" });
  expect(stdout.trim()).toBe(`undefined ${crc32c(Buffer.alloc(5000, "nvme"), 0xdeadbeef)}`);
});
