import { CommandFlags, IoOpcode, Status } from "@nvmeof/nvme";
import { isIo, turnsStatus } from "../broken-target.js";

const { read, write } = IoOpcode;
const FORCES = 1 << 30;
const before = (opcode, change) => ({ onCommand: (x) => isIo(x, opcode) && change(x) });
/** Writes that put blocks back force them to the medium, and are spared. */
const onWrite = (change) => before(write, (x) => !(x.sent.cdw12 & FORCES) && change(x));
const fails = (x) => x.answer({ status: Status.invalidField });

export const breakages = {
  "data.reads-agree": [
    before(read, (x) => x.answer()),
    before(read, fails),
    { onReply: (x) => isIo(x, read) && x.sent.blockCount > 1 && (x.data[600] = 1) },
  ],
  "data.round-trip": [
    onWrite((x) => x.sent.blockCount === 1 && x.command.cdw10++),
    onWrite((x) => x.data.length > x.queue.inCapsuleBytes && (x.data[x.data.length - 1] ^= 1)),
    onWrite((x) => x.sent.nsid === 3 && (x.data[514] ^= 1)),
  ],
  "data.largest-transfer": [
    onWrite((x) => x.data.length > 65_536 && x.data.fill(0, 65_536)),
    { onReply: (x) => isIo(x, read) && x.data.fill(0, 65_536) },
  ],
  "data.many-at-once": onWrite((x) => {
    const others = x.world.exchanges.filter((each) => isIo(each, write) && !each.completion);
    if (others.length > 1) x.data[0] = ~x.data[0];
  }),
  "data.second-controller": {
    // Each queue keeps the first block that it reads alone.
    onReply(x) {
      if (!isIo(x, read) || x.sent.slba === 0) return;
      if (x.sent.blockCount === 1) x.queue.cached = Uint8Array.from(x.data);
      else if (x.queue.cached) x.data.set(x.queue.cached, 512);
    },
  },
  "data.flush": [
    before(IoOpcode.flush, fails),
    before(write, (x) => x.sent.cdw12 === FORCES && fails(x)),
  ],
  "data.write-zeroes": [
    before(IoOpcode.writeZeroes, (x) => x.answer()),
    { ...before(IoOpcode.writeZeroes, (x) => (x.command.opcode = 0x5c)), result: "warn" },
    before(IoOpcode.writeZeroes, (x) => x.command.cdw12++),
  ],
  "data.deallocate": before(IoOpcode.datasetManagement, (x) => x.data[4]++),
  "data.compare": [
    turnsStatus(Status.compareFailure, Status.success),
    before(IoOpcode.compare, (x) => x.data[0]++),
  ],
  "data.compare-and-write": { onCommand: (x) => (x.command.flags &= ~CommandFlags.fuseMask) },
  "data.copy": [
    before(IoOpcode.copy, (x) => x.answer()),
    before(IoOpcode.copy, (x) => x.data[16]++),
  ],
  "data.protection": [4, 1].map((check) =>
    before(write, (x) => (x.command.cdw12 &= ~(check << 26))),
  ),
};
