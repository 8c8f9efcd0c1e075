// Each check is tried on every command whose facts ask for it, so a new command is tested by being listed.

import { NullStore } from "@nvmeof/controller";
import { NVM_COMMANDS } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { Lab, MIB } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, ioQueue } from "../../../test/support/raw-host.js";

const BLOCKS = MIB / 512;
const [WRITE_EXCLUSIVE, EXCLUSIVE_ACCESS] = [1, 2];
const commandsWith = (matches) => Object.entries(NVM_COMMANDS).filter(([, each]) => matches(each));
const hostOn = (lab, hostid = 1) => ioQueue(adminQueue(lab, { hostid }), { hostid });

/** A sound command for the block at `slba`. */
function commandFor({ opcode, range }, slba, nsid = 1) {
  if (range === "none") return { opcode, nsid };
  if (opcode === NVM_COMMANDS.copy.opcode) return { opcode, nsid, cdw10: slba, data: packed(32) };
  if (range === "list") return { opcode, nsid, data: packed(16, [4, 4, 1], [8, 6, slba]) };
  const transfer = [{}, { data: Buffer.alloc(512) }, { length: 512 }][opcode & 3];
  return { opcode, nsid, cdw10: slba, ...transfer };
}

describe("the NVM command set", () => {
  it.each(commandsWith(({ range }) => range !== "none"))("checks the range of %s", (_, facts) => {
    const host = hostOn(new Lab({ store: new NullStore(MIB) }));
    const statusAt = (slba) => host.command(commandFor(facts, slba)).status;
    expect([BLOCKS - 1, BLOCKS].map(statusAt)).toEqual([0, 0x80]);
  });

  const grouped = commandsWith(({ reservationGroup }) => reservationGroup !== "none");

  it.each(grouped)("lets %s into a read-only namespace unless it changes blocks", (_, facts) => {
    const lab = new Lab();
    const store = new NullStore(MIB);
    const uuid = "00000000-0000-4000-8000-000000000002";
    lab.subsystem.addNamespace({ nsid: 2, blockBytes: 512, uuid, store, readOnly: true });
    expect(hostOn(lab).command(commandFor(facts, 0, 2)).status).toBe(
      facts.changesBlocks ? 0x20 : 0,
    );
  });

  it.each(grouped)("keeps %s to what another host's reservation allows", (_, facts) => {
    const statusUnder = (type) => {
      const lab = new Lab();
      hostOn(lab, 2).post(
        { opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 7]) },
        { opcode: 0x11, nsid: 1, cdw10: type << 8, data: packed(16, [0, 4, 7]) },
      );
      return hostOn(lab).command(commandFor(facts, 0)).status;
    };
    expect(statusUnder(WRITE_EXCLUSIVE)).toBe(facts.reservationGroup === "write" ? 0x83 : 0);
    expect(statusUnder(EXCLUSIVE_ACCESS)).toBe(0x83);
  });

  it.each(commandsWith(({ changesBlocks }) => changesBlocks))("takes %s for a write", (_, facts) =>
    expect(facts).toMatchObject({ reservationGroup: "write", isHarmless: false }),
  );
});
