// Write protection against every command that changes a namespace, in a whole running target.

import { describe, expect, it } from "vitest";
import { noise } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { read, write } from "../../../test/support/raw-host.js";
import { startInLab } from "../../../test/support/target-lab.js";

const ALL = 0xffffffff;
const BLOCK = noise(512);

/** A zoned namespace takes the commands of both sets. Its first zone is open, and its second closed. */
function startProtected() {
  const site = startInLab({ namespaces: ["size=1m,zoned,zone-size=64k"] });
  const io = site.host(undefined, { cc: 0x460061 });
  io.post(write(0, BLOCK), write(128, BLOCK), { opcode: 0x79, nsid: 1, cdw10: 128, cdw13: 1 });
  const protect = (state) => io.admin.setFeature(0x84, state, { nsid: 1 });
  protect(1);
  return { ...site, io, protect };
}

describe("a write protected namespace", () => {
  it("refuses each command that would change it, and keeps its data", () => {
    const { io } = startProtected();
    const changes = [
      write(256, BLOCK),
      { opcode: 0x04, nsid: 1, cdw10: 256 },
      { opcode: 0x08, nsid: 1, cdw10: 256 },
      { opcode: 0x09, nsid: 1, cdw11: 4, data: packed(16, [4, 4, 1]) },
      { opcode: 0x19, nsid: 1, cdw10: 256, data: Buffer.alloc(32) },
      { opcode: 0x79, nsid: 1, cdw13: 4 },
      { ...write(256, BLOCK), opcode: 0x7d },
    ];
    // The list is all that the effects log says may change blocks.
    const effects = { opcode: 0x02, cdw10: 0x03ff_0005, cdw14: 2 << 24, length: 4096 };
    const { data } = io.admin.command(effects);
    const changing = [...Array(256).keys()].filter((opcode) => data[1024 + 4 * opcode] & 2);
    expect(changes.map(({ opcode }) => opcode)).toEqual(changing);
    const format = [1, ALL].map((nsid) => ({ opcode: 0x80, nsid }));
    const deletion = [1, ALL].map((nsid) => ({ opcode: 0x0d, nsid, cdw10: 1 }));
    const completions = [
      ...changes.map((each) => io.command(each)),
      ...[...format, ...deletion, { opcode: 0x84, cdw10: 2 }].map((each) => io.admin.command(each)),
    ];
    expect(completions.map(({ status }) => status)).toEqual(Array(12).fill(0x20));
    expect(io.command(read(0)).data).toEqual(BLOCK);
  });

  it("has its open and closed zones made full, and its empty ones left", () => {
    const { io } = startProtected();
    const { data } = io.command({ opcode: 0x7a, nsid: 1, cdw12: 63, length: 256 });
    expect([65, 129, 193].map((at) => data[at] >> 4)).toEqual([0xe, 0xe, 1]);
  });

  it("shows in the target's status for as long as it is so", () => {
    const { ask, protect } = startProtected();
    const shown = () => ask("status").subsystems[0].namespaces[0];
    expect(shown()).toMatchObject({ readOnly: false, writeProtected: true });
    protect(0);
    expect(shown()).not.toHaveProperty("writeProtected");
  });
});
