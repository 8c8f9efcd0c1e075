import {
  AdminOpcode,
  ALL_NAMESPACES,
  CommandFlags,
  FUSES_COMPARE_AND_WRITE,
  IoOpcode,
  MAX_BLOCKS_PER_COMMAND,
  Status,
  STATUS_DO_NOT_RETRY,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { addressableBlocks, BorrowedBlocks } from "../borrowed-blocks.js";
import type { Family } from "../check.js";
import { type Disk, isExcused, openDisk, openDisks, unwritable } from "../disk.js";
import { NoAnswer } from "../evidence.js";
import { withFields } from "../fields.js";
import { RESERVED_OPCODE } from "../guard.js";
import { inactiveNsid, invalidNsids } from "../namespaces.js";
import type { Reply } from "../probe-queue.js";

/** No check sets aside more memory than this for one read. */
const MAX_READ_BYTES = 8 * 1024 * 1024;
/** The checks' queues are far too short to have a command with this identifier. */
const UNUSED_CID = 0x7abc;

/** An LBA has 64 bits, which is more than a number holds. */
function readAt(disk: Disk, slba: bigint, blocks: number): Task<Reply> {
  const command = disk.command(IoOpcode.read, 0, blocks);
  command.cdw10 = Number(BigInt.asUintN(32, slba));
  command.cdw11 = Number(slba >> 32n);
  return disk.queue.send(command, new Uint8Array(blocks * disk.extendedBytes));
}

/** On a zoned namespace, the end is also a zone's boundary. */
function rangeStatuses({ namespace }: Disk): number[] {
  return [Status.lbaOutOfRange, ...(namespace.isZoned ? [Status.zoneBoundaryError] : [])];
}

export const status: Family = {
  name: "status",
  title: "Statuses for bad commands",
  checks: [
    {
      id: "status.admin-opcode",
      title: "An unknown admin command is refused",
      rule: 'A reserved opcode gets Invalid Command Opcode, and the queue goes on working (Base, "Generic Command Status Definition").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const reply = yield* controller.admin.send({ opcode: RESERVED_OPCODE });
        probe.expectRefusal(reply, Status.invalidOpcode);
        yield* controller.activeNsids();
      },
    },
    {
      id: "status.io-opcode",
      title: "An unknown I/O command is refused",
      rule: 'A reserved opcode gets Invalid Command Opcode on an I/O queue too, and the queue goes on working (Base, "Generic Command Status Definition").',
      severity: "fail",
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller());
        const reply = yield* disk.queue.send({ opcode: RESERVED_OPCODE, nsid: disk.nsid });
        probe.expectRefusal(reply, Status.invalidOpcode);
        probe.expectStatus(yield* disk.read(0, 1), Status.success);
      },
    },
    {
      id: "status.do-not-retry",
      title: "A command that can never succeed says so",
      rule: 'The Do Not Retry bit is set where the same command would fail again. Without it, Linux sends the command five more times (Base, "Status Field Definition").',
      severity: "warn",
      *run(probe) {
        const { admin } = yield* probe.controller();
        for (const opcode of [RESERVED_OPCODE, AdminOpcode.getFeatures]) {
          // Feature 0 is reserved.
          const { status, sent, received } = yield* admin.send({ opcode });
          const expected = "an error with Do Not Retry";
          probe.expect((status & STATUS_DO_NOT_RETRY) !== 0, { sent, expected, received });
        }
      },
    },
    {
      id: "status.no-namespace",
      title: "A read of no namespace is refused",
      rule: 'An invalid NSID gets Invalid Namespace or Format. One that is not active, or that means all namespaces, gets that or Invalid Field in Command (Base, "Namespace Identifier").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const queue = yield* controller.ioQueue();
        const read = (nsid: number): Task<Reply> =>
          queue.send({ opcode: IoOpcode.read, nsid }, new Uint8Array(512));
        for (const nsid of invalidNsids(controller)) {
          probe.expectRefusal(yield* read(nsid), Status.invalidNamespace);
        }
        for (const nsid of [ALL_NAMESPACES, yield* inactiveNsid(controller)]) {
          if (nsid === undefined) continue;
          probe.expectRefusal(yield* read(nsid), Status.invalidNamespace, Status.invalidField);
        }
      },
    },
    {
      id: "status.read-past-end",
      title: "A read past the end is refused",
      rule: 'The last block can be read, and a read of any block after it gets LBA Out of Range (NVM, "Read command").',
      severity: "fail",
      *run(probe) {
        for (const disk of yield* openDisks(probe, yield* probe.controller())) {
          const { nsze } = disk.namespace.fields;
          const last = yield* readAt(disk, nsze - 1n, 1);
          if (!isExcused(last)) probe.expectStatus(last, Status.success);
          probe.expectRefusal(yield* readAt(disk, nsze, 1), ...rangeStatuses(disk));
          if (disk.maxBlocks < 2) continue;
          probe.expectRefusal(yield* readAt(disk, nsze - 1n, 2), ...rangeStatuses(disk));
        }
      },
    },
    {
      id: "status.lba-wraps",
      title: "A huge LBA does not wrap round",
      rule: 'All 64 bits of the Starting LBA count, so an address far past the end is refused, and is not taken for one near the start (NVM, "Read command").',
      severity: "warn",
      *run(probe) {
        for (const disk of yield* openDisks(probe, yield* probe.controller())) {
          // These become 0 if cut to 32 bits, or if turned into a count of bytes or of sectors.
          const far = [1n << 32n, 1n << 55n, 1n << 63n, (1n << 64n) - 1n];
          for (const slba of far.filter((each) => each >= disk.namespace.fields.nsze)) {
            probe.expectRefusal(yield* readAt(disk, slba, 1));
          }
        }
      },
    },
    {
      id: "status.write-past-end",
      title: "A write past the end is refused",
      rule: 'A write that starts at the last block and runs past it gets LBA Out of Range (NVM, "Write command").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller(), unwritable);
        const last = addressableBlocks(disk) - 1;
        if (disk.maxBlocks < 2) probe.skip("a command moves only one block");
        if (BigInt(last + 1) !== disk.namespace.fields.nsze)
          probe.skip("the namespace is too large");
        // Partition tables lie at both ends. The last block is given what it holds, and so is the
        // first, should the write wrap round to it.
        const ends = [
          yield* BorrowedBlocks.save(probe, disk, 1, last),
          yield* BorrowedBlocks.save(probe, disk, 1, 0),
        ];
        const data = Buffer.concat(ends.map((each) => each.contents(0, 1)));
        const reply = yield* disk.write(last, data);
        probe.expectRefusal(reply, Status.lbaOutOfRange);
      },
    },
    {
      id: "status.short-buffer",
      title: "A read into too small a buffer is refused",
      rule: 'A command whose SGL is shorter than its data gets Data SGL Length Invalid (Base, "Scatter Gather List (SGL)").',
      severity: "fail",
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller());
        const half = new Uint8Array(disk.extendedBytes);
        const reply = yield* disk.queue.send(disk.command(IoOpcode.read, 0, 2), half);
        const sent = `${reply.sent}, with room for one of its two blocks`;
        probe.expectRefusal({ ...reply, sent }, Status.dataSglLengthInvalid, Status.invalidField);
      },
    },
    {
      id: "status.transfer-limit",
      title: "A read of more than MDTS is refused",
      rule: 'A command that moves more than the Maximum Data Transfer Size gets Invalid Field in Command (Base, "Identify Controller Data Structure").',
      severity: "warn",
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller());
        const { identity, maxTransferBytes, admin } = disk.controller;
        if (identity.mdts === 0) probe.skip("the controller sets no limit");
        // Metadata need not count toward the limit, so the data alone must pass it.
        const blocks = Math.floor(maxTransferBytes / disk.format.blockBytes) + 1;
        const mostBytes = Math.min(MAX_READ_BYTES, admin.transport.maxTransferBytes ?? Infinity);
        const mostBlocks = Math.min(MAX_BLOCKS_PER_COMMAND, addressableBlocks(disk));
        if (blocks * disk.extendedBytes > mostBytes || blocks > mostBlocks) {
          probe.skip("the limit is more than this check can ask for");
        }
        const reply = yield* probe.orLoss(disk.read(0, blocks));
        if (reply instanceof NoAnswer) probe.expect(false, reply.evidence);
        else probe.expectStatus(reply, Status.invalidField);
      },
    },
    {
      id: "status.lone-fused",
      title: "Half of a fused pair is refused",
      rule: 'A first fused command that no second follows is aborted for the missing command. A controller with no fused operations gives Invalid Field in Command (Base, "Fused Operations").',
      severity: "fail",
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller());
        const command = disk.command(IoOpcode.compare, 0, 1);
        command.flags = CommandFlags.fuseFirst;
        const first = disk.queue.start(command, new Uint8Array(disk.extendedBytes));
        yield* disk.read(0, 1);
        const canFuse = disk.controller.identity.fuses & FUSES_COMPARE_AND_WRITE;
        const codes = canFuse
          ? [Status.abortedByMissingFused]
          : [Status.invalidField, Status.invalidOpcode];
        probe.expectRefusal(yield* first.reply(), ...codes);
      },
    },
    {
      id: "status.abort-nothing",
      title: "An Abort of no command aborts nothing",
      rule: 'An Abort that finds no such command succeeds, with bit 0 of its result set to say that none was aborted (Base, "Abort command").',
      severity: "fail",
      *run(probe) {
        const { admin } = yield* probe.controller();
        const reply = yield* admin.execute({ opcode: AdminOpcode.abort, cdw10: UNUSED_CID << 16 });
        probe.expect((reply.dw0 & 1) === 1, withFields(reply, "bit 0 set", { dw0: reply.dw0 }));
      },
    },
  ],
};
