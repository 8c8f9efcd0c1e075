import { expect, it } from "vitest";
import { HostMemory } from "../src/host-memory.js";

const MIB = 1024 * 1024;

it("reuses what was freed, however many sizes are asked for", () => {
  const memory = new HostMemory(new Uint8Array(256 * MIB));
  let top = 0;
  for (let bytes = 512; bytes <= MIB; bytes += 512) {
    const address = memory.allocate(bytes);
    top = Math.max(top, address + bytes);
    memory.free(address, bytes);
  }
  expect(top).toBeLessThan(3 * MIB);
});
