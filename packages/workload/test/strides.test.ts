import { expect, test } from "vitest";
import { planRun } from "../dist/index.js";
import { FakeDevice, KIB, MIB, readFlags, run } from "../../../test/support/workload.js";

const kibOf = (options: string) => run(options).device.log.map(({ offset }) => offset / KIB);

test.each([
  ["size=64k io_size=24k zonesize=8k zoneskip=16k", [0, 4, 24, 28, 48, 52]],
  ["size=32k offset=8k zonesize=8k zoneskip=8k", [8, 12, 24, 28, 8, 12, 24, 28]],
  ["size=24k zonesize=12k zonerange=8k", [0, 4, 0, 8, 12, 8]],
  ["size=64k io_size=12k zonesize=4k zonerange=16k", [0, 16, 32]],
])("%s reads at %j KiB", (options, expected) => {
  expect(kibOf(`zonemode=strided ${options}`)).toEqual(expected);
});

test("random I/O visits each block of a zone before it moves to the next", () => {
  const offsets = kibOf(
    "rw=randrw size=256k io_size=64k zonemode=strided zonesize=32k zoneskip=96k",
  );
  const zoneAt = (start: number) => Array.from({ length: 8 }, (_, block) => start + 4 * block);
  const [first, second] = [offsets.slice(0, 8), offsets.slice(8)];
  expect(first).not.toEqual(zoneAt(0));
  expect([first, second].map((zone) => zone.sort((a, b) => a - b))).toEqual([0, 128].map(zoneAt));
});

test("what is written in strides is read back, and the gaps are not", () => {
  const device = new FakeDevice({ stores: true });
  const { failures } = run(
    "rw=write size=32k zonemode=strided zonesize=8k zoneskip=8k verify=crc32c",
    device,
  );
  expect([failures, device.offsets("read")]).toEqual([[], [0, 4096, 16_384, 20_480]]);
});

test("a note says where fio would have gone past the size", () => {
  const notesOf = (options: string) =>
    planRun(
      readFlags(`filename=/dev/a zonemode=strided zonesize=8k zoneskip=8k ${options}`),
      () => ({
        sizeBytes: MIB,
        blockBytes: 512,
      }),
    ).notes;
  expect(notesOf("size=64k")).toEqual([expect.stringContaining("stay within size")]);
  expect(["size=64k io_size=32k", "io_size=1m"].flatMap(notesOf)).toEqual([]);
});
