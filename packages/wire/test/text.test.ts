import { spawnSync } from "node:child_process";
import { decodeText, didYouMean, nearest } from "@nvmeof/wire";
import { expect, it } from "vitest";

const TEXT = "café 💾";

it.each([
  ["UTF-8", Buffer.from(TEXT), TEXT],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`), TEXT],
  ["UTF-16LE", Buffer.from(`\ufeff${TEXT}`, "utf16le"), TEXT],
  ["UTF-16BE", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16(), TEXT],
  ["half a UTF-16 unit", Uint8Array.of(0xff, 0xfe, 0x61, 0, 0x62), "a\ufffd"],
  ["another encoding", Buffer.from("caf\xe9", "latin1"), "caf\ufffd"],
  ["nothing", new Uint8Array(), ""],
])("decodes %s", (_, bytes, expected) => expect(decodeText(bytes)).toBe(expected));

it("suggests the nearest name in any case, but only a close one", () => {
  expect(nearest("IODEPHT", ["ioengine", "iodepth"])).toBe("iodepth");
  expect(didYouMean("banana", ["read", "write"])).toBe("use one of read, write");
});

it("loads its text libraries only when they are used, and without a warning", () => {
  const script = `
    import { createRequire } from "node:module";
    import { decodeText, nearest } from "@nvmeof/wire";
    const { cache } = createRequire(import.meta.url);
    const loaded = () => Object.keys(cache).filter((path) => /exodus|levenshtein/.test(path)).length;
    const before = loaded();
    nearest(decodeText(Uint8Array.of(0x61)), ["b"]);
    console.log(JSON.stringify([before, loaded()]));`;
  const flags = ["--input-type=module", "-e", script];
  const { stdout, stderr } = spawnSync(process.execPath, flags, { encoding: "utf8" });
  expect([JSON.parse(stdout), stderr]).toEqual([[0, 2], ""]);
});
