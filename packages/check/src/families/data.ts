import {
  Cns,
  CommandFlags,
  CopyRange,
  Dlfeat,
  DSM_DEALLOCATE,
  DsmRange,
  FORCE_UNIT_ACCESS,
  formatChoiceOf,
  FUSES_COMPARE_AND_WRITE,
  hasUsualGuard,
  inCapsuleBytesOf,
  IoOpcode,
  Oncs,
  Prinfo,
  PROTECTION_BYTES,
  protectionOffsetOf,
  Status,
} from "@nvmeof/nvme";
import { finished, type Task } from "@nvmeof/wire";
import { addressableBlocks, blocksWithin, BorrowedBlocks } from "../borrowed-blocks.js";
import type { Check, Family } from "../check.js";
import { type Disk, isExcused, type Objection, openDisk, openDisks, unwritable } from "../disk.js";
import { sameBytes } from "../fields.js";
import type { Probe } from "../probe.js";
import { type Pending, type Reply, succeeded } from "../probe-queue.js";

/** The most that a check overwrites, and so has to keep in memory. */
const MAX_WRITE_BYTES = 1024 * 1024;
const WRITTEN = "what was written, and the blocks beside it unchanged";
/** By Deallocate Logical Block Features, the byte that a deallocated block is full of. */
const FILLS = new Map<number, readonly number[]>([
  [Dlfeat.readsZeroes, [0x00]],
  [Dlfeat.readsOnes, [0xff]],
]);

interface Needs {
  /** A bit of `Oncs`, and the command that it offers. */
  readonly optional?: readonly [bit: number, name: string];
  readonly objection?: Objection;
}

/** Borrows `count` blocks of a namespace of each format, and gives them to `test` in turn. */
function onBlocks(
  count: number | ((disk: Disk) => number),
  test: (probe: Probe, blocks: BorrowedBlocks) => Task<void>,
  { optional, objection }: Needs = {},
): Pick<Check, "writes" | "run"> {
  function* unsuitable(disk: Disk): Task<string | undefined> {
    return (yield* unwritable(disk)) ?? (objection && (yield* objection(disk)));
  }
  return {
    writes: true,
    *run(probe) {
      const controller = yield* probe.controller();
      if (optional && !(controller.identity.oncs & optional[0])) {
        probe.skip(`the controller has no ${optional[1]} command`);
      }
      for (const disk of yield* openDisks(probe, controller, unsuitable)) {
        const wanted = typeof count === "number" ? count : count(disk);
        yield* test(probe, yield* BorrowedBlocks.borrow(probe, disk, wanted));
      }
    },
  };
}

/** As many blocks as fit in `bytes`, with one to spare on each side that must stay as it is. */
function innerBlocks(disk: Disk, bytes: number): number {
  return Math.min(
    blocksWithin(disk, Math.min(bytes, MAX_WRITE_BYTES)),
    addressableBlocks(disk) - 2,
  );
}

/** The most blocks that travel in a command's capsule, and one more, which the controller must fetch. */
function aroundCapsule(disk: Disk): [number, number] {
  const bytes = inCapsuleBytesOf(disk.controller.identity);
  return [innerBlocks(disk, bytes), innerBlocks(disk, bytes + disk.extendedBytes)];
}

/** The same block, but for the last bit of its data. */
function nearMiss(blocks: BorrowedBlocks, index: number): Uint8Array {
  const data = blocks.contents(index, 1);
  data[blocks.disk.format.blockBytes - 1]! ^= 1;
  return blocks.protect(index, data);
}

function* unprotected(disk: Disk): Task<string | undefined> {
  if (disk.format.protection === 0) return "has no protection information";
  const { code, data } = yield* disk.controller.sendIdentify(Cns.commandSetNamespace, disk.nsid);
  const { index } = formatChoiceOf(disk.namespace.fields);
  return code !== Status.success || hasUsualGuard(data, index)
    ? undefined
    : "has a storage tag, or a guard of over 16 bits";
}

/** Sends a Compare and a Write of block 1 as a fused pair, and gives both completions. */
function* compareAndWrite(
  { disk, slba }: BorrowedBlocks,
  old: Uint8Array,
  next: Uint8Array,
): Task<[Reply, Reply]> {
  const start = (opcode: number, flags: number, data: Uint8Array): Pending =>
    disk.queue.start(Object.assign(disk.command(opcode, slba + 1, 1), { flags }), data);
  const compare = start(IoOpcode.compare, CommandFlags.fuseFirst, old);
  const write = start(IoOpcode.write, CommandFlags.fuseSecond, next);
  return [yield* compare.reply(), yield* write.reply()];
}

export const data: Family = {
  name: "data",
  title: "Data integrity",
  checks: [
    {
      id: "data.reads-agree",
      title: "One long read equals many short ones",
      rule: 'A block reads the same whichever command reads it, and a read fills its whole buffer (NVM, "Read command").',
      severity: "fail",
      *run(probe) {
        for (const disk of yield* openDisks(probe, yield* probe.controller())) {
          const count = Math.min(disk.maxBlocks, 8);
          const whole = yield* disk.read(0, count);
          if (isExcused(whole)) probe.skip(`a read of its first blocks gets ${whole.received}`);
          succeeded(whole);
          // Where a read leaves these ones alone, they differ from the zeroes that the first began with.
          const pieces = new Uint8Array(whole.data.length).fill(0xff);
          for (let lba = 0; lba < count; lba++) {
            const piece = pieces.subarray(lba * disk.extendedBytes, (lba + 1) * disk.extendedBytes);
            yield* disk.queue.execute(disk.command(IoOpcode.read, lba, 1), piece);
          }
          if (Buffer.compare(succeeded(yield* disk.read(0, count)).data, whole.data) !== 0) {
            probe.skip(`the first blocks of namespace ${disk.nsid} are being written`);
          }
          const sent = `${whole.sent}, and then a Read of each of its blocks`;
          probe.expect(...sameBytes({ sent }, "the same data", whole.data, pieces));
        }
      },
    },
    {
      id: "data.round-trip",
      title: "What is written is read back",
      rule: 'A write changes its own blocks and no others, whether its data is in the capsule or the controller fetches it (NVM, "Write command").',
      severity: "fail",
      ...onBlocks(
        (disk) => aroundCapsule(disk)[1] + 2,
        function* (_, blocks) {
          for (const count of new Set([1, ...aroundCapsule(blocks.disk)])) {
            yield* blocks.expectContents(yield* blocks.rewrite(1, count), WRITTEN);
          }
        },
      ),
    },
    {
      id: "data.largest-transfer",
      title: "The largest transfer arrives whole",
      rule: 'A write and a read of as much as MDTS allows, up to 1 MiB, move all their data (Base, "Identify Controller Data Structure").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller(), unwritable);
        const count = innerBlocks(disk, Infinity);
        const blocks = yield* BorrowedBlocks.borrow(probe, disk, count + 2);
        yield* blocks.expectContents(yield* blocks.rewrite(1, count), WRITTEN);
        const read = succeeded(yield* disk.read(blocks.slba + 1, count));
        probe.expect(...sameBytes(read, "what was written", blocks.contents(1, count), read.data));
      },
    },
    {
      id: "data.many-at-once",
      title: "Writes in flight together keep their own data",
      rule: 'Commands may be outstanding together and end in any order, and each moves its own data (Base, "Command Ordering Requirements").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller(), unwritable);
        // Writes that fit in a capsule alternate with writes that do not.
        const large = Math.min(aroundCapsule(disk)[1], Math.floor(addressableBlocks(disk) / 8) - 1);
        const counts = Array.from({ length: 16 }, (_, i) => (i % 2 === 0 ? large : 1));
        const blocks = yield* BorrowedBlocks.borrow(probe, disk, 8 * (large + 1));
        let first = 0;
        const writes = counts.map((count) => {
          const command = disk.command(IoOpcode.write, blocks.slba + first, count);
          const contents = blocks.noise(first, count);
          blocks.note(first, contents);
          first += count;
          return disk.queue.start(command, contents);
        });
        const replies: Reply[] = [];
        for (const write of writes) replies.push(yield* write.reply());
        replies.forEach(succeeded);
        yield* blocks.expectContents({ sent: "16 writes at once" }, "what each wrote");
      },
    },
    {
      id: "data.second-controller",
      title: "A completed write is seen through every controller",
      rule: 'A shared namespace has one set of blocks, so no controller may answer from a stale cache (Base, "Multi-Path I/O and Namespace Sharing").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const first = yield* openDisk(probe, yield* probe.controller(), unwritable);
        const controller = yield* probe.controller();
        if (!(yield* controller.activeNsids()).includes(first.nsid)) {
          probe.skip(`namespace ${first.nsid} is private to one controller`);
        }
        const disk = yield* first.through(controller);
        const blocks = yield* BorrowedBlocks.borrow(probe, first, 3);
        // This gives a cache the chance to keep the old contents.
        const early = yield* disk.read(blocks.slba + 1, 1);
        if (isExcused(early)) probe.skip(`a second controller answers with ${early.received}`);
        const write = yield* blocks.rewrite(1, 1);
        yield* blocks.expectContents(write, "what was written, on a second controller", { disk });
      },
    },
    {
      id: "data.flush",
      title: "Flush and Force Unit Access are accepted",
      rule: 'Both succeed, with or without a write cache, and leave the data as it was written (Base, "Flush command").',
      severity: "fail",
      ...onBlocks(3, function* (_, blocks) {
        const { queue, nsid } = blocks.disk;
        yield* blocks.expectContents(yield* blocks.rewrite(1, 1, FORCE_UNIT_ACCESS), WRITTEN);
        yield* blocks.rewrite(1, 1);
        yield* blocks.expectContents(
          yield* queue.execute({ opcode: IoOpcode.flush, nsid }),
          WRITTEN,
        );
      }),
    },
    {
      id: "data.write-zeroes",
      title: "Write Zeroes clears its blocks and no others",
      rule: 'The blocks then read as zeroes. Linux turns the command off for the drives that get it wrong (NVM, "Write Zeroes command").',
      severity: "fail",
      ...onBlocks(
        5,
        function* (probe, blocks) {
          const { disk, slba } = blocks;
          const command = disk.command(IoOpcode.writeZeroes, slba + 1, 3, Prinfo.action);
          const reply = yield* disk.queue.send(command);
          if (reply.code === Status.invalidOpcode) {
            // Linux's target claims it for all, and finds out later that a file system lacks it.
            const { sent, received } = reply;
            probe.prefer(false, { sent, expected: "success, as ONCS has the command", received });
            return;
          }
          succeeded(reply);
          blocks.note(1, new Uint8Array(3 * disk.extendedBytes));
          const expected = "three blocks of zeroes, between two that are unchanged";
          yield* blocks.expectContents(reply, expected, { ignoresMetadata: true });
        },
        { optional: [Oncs.writeZeroes, "Write Zeroes"] },
      ),
    },
    {
      id: "data.deallocate",
      title: "Deallocating spares the blocks around it",
      rule: 'Other blocks keep their data, and a deallocated block reads the same each time: as it was, or as DLFEAT says (NVM, "Deallocated or Unwritten Logical Blocks").',
      severity: "fail",
      ...onBlocks(
        18,
        function* (probe, blocks) {
          const { disk, slba } = blocks;
          const { nsid, format, namespace } = disk;
          const range = DsmRange.encode({ slba: BigInt(slba + 1), blocks: 16 });
          const command = { opcode: IoOpcode.datasetManagement, nsid, cdw11: DSM_DEALLOCATE };
          const reply = yield* disk.queue.execute(command, range);
          const sent = `${reply.sent}, for blocks ${slba + 1} to ${slba + 16}`;
          const fills = FILLS.get(namespace.fields.dlfeat & 7) ?? [0x00, 0xff];
          for (let index = 1; index <= 16; index++) {
            const read = yield* disk.read(slba + index, 1);
            if (read.code === Status.unwrittenBlock)
              probe.skip("deallocated blocks cannot be read");
            // The command is advice, so a block may have stayed as it was.
            const found = succeeded(read).data.subarray(0, format.blockBytes);
            if (fills.some((fill) => found.every((byte) => byte === fill)))
              blocks.note(index, read.data);
          }
          const expected = "each as it was or as DLFEAT says, between two that are unchanged";
          yield* blocks.expectContents({ sent }, expected, { ignoresMetadata: true });
        },
        { optional: [Oncs.datasetManagement, "Dataset Management"] },
      ),
    },
    {
      id: "data.compare",
      title: "Compare finds one wrong bit",
      rule: 'It succeeds for the data that a block holds, and gets Compare Failure for any other (NVM, "Compare command").',
      severity: "fail",
      ...onBlocks(
        1,
        function* (probe, blocks) {
          const { disk, slba } = blocks;
          const compare = (bytes: Uint8Array): Task<Reply> =>
            disk.queue.send(disk.command(IoOpcode.compare, slba, 1), bytes);
          probe.expectStatus(yield* compare(blocks.contents(0, 1)), Status.success);
          const reply = yield* compare(nearMiss(blocks, 0));
          const sent = `${reply.sent}, with one bit changed`;
          probe.expectRefusal({ ...reply, sent }, Status.compareFailure);
        },
        { optional: [Oncs.compare, "Compare"] },
      ),
    },
    {
      id: "data.compare-and-write",
      title: "A fused write happens only if its compare succeeds",
      rule: 'If the Compare fails, the Write is aborted and the block is unchanged. Clustered file systems take their locks with this (NVM, "Compare and Write").',
      severity: "fail",
      ...onBlocks(
        3,
        function* (probe, blocks) {
          const next = blocks.noise(1, 1);
          const [missed, aborted] = yield* compareAndWrite(blocks, nearMiss(blocks, 1), next);
          probe.expectRefusal(missed, Status.compareFailure);
          probe.expectRefusal(aborted, Status.abortedByFailedFused);
          yield* blocks.expectContents(aborted, "no change, as the Compare failed");
          const [matched, written] = yield* compareAndWrite(blocks, blocks.contents(1, 1), next);
          succeeded(matched);
          blocks.note(1, next);
          yield* blocks.expectContents(succeeded(written), WRITTEN);
        },
        {
          objection: (disk) =>
            finished(
              disk.controller.identity.fuses & FUSES_COMPARE_AND_WRITE
                ? undefined
                : "has no fused Compare and Write",
            ),
        },
      ),
    },
    {
      id: "data.copy",
      title: "Copy puts its source at its destination",
      rule: 'The destination then holds what the source does, and no other block changes (NVM, "Copy command").',
      severity: "fail",
      ...onBlocks(
        5,
        function* (_, blocks) {
          const { disk, slba } = blocks;
          // Dword 12 counts ranges from zero, as that of a Write counts blocks.
          const command = disk.command(IoOpcode.copy, slba + 3, 1);
          const reply = yield* disk.queue.execute(
            command,
            CopyRange.encode({ slba: BigInt(slba + 1) }),
          );
          blocks.note(3, blocks.contents(1, 1));
          const sent = `${reply.sent}, from block ${slba + 1}`;
          yield* blocks.expectContents({ sent }, "the copy, and the other blocks unchanged");
        },
        {
          optional: [Oncs.copy, "Copy"],
          objection: ({ controller, format }) =>
            finished(
              controller.identity.ocfs & 1 && format.protection === 0
                ? undefined
                : "needs another form of Copy",
            ),
        },
      ),
    },
    {
      id: "data.protection",
      title: "Bad protection information is caught",
      rule: 'A write that asks for the checks fails if its guard or its reference tag is wrong, with the status of that check (NVM, "End-to-end Data Protection").',
      severity: "fail",
      ...onBlocks(
        1,
        function* (probe, blocks) {
          const { disk, slba } = blocks;
          const hasReference = disk.format.protection !== 3;
          const checks = Prinfo.checkGuard | (hasReference ? Prinfo.checkReferenceTag : 0);
          function* write(spoiled?: { at: number; name: string }): Task<Reply> {
            const block = blocks.noise(0, 1);
            if (spoiled) block[protectionOffsetOf(disk.format) + spoiled.at]! ^= 1;
            const reply = yield* disk.queue.send(
              disk.command(IoOpcode.write, slba, 1, checks),
              block,
            );
            return spoiled
              ? { ...reply, sent: `${reply.sent}, with a wrong ${spoiled.name}` }
              : reply;
          }
          probe.expectStatus(yield* write(), Status.success);
          probe.expectRefusal(yield* write({ at: 0, name: "guard" }), Status.guardCheckError);
          if (!hasReference) return;
          const wrongTag = yield* write({ at: PROTECTION_BYTES - 1, name: "reference tag" });
          probe.expectRefusal(wrongTag, Status.referenceTagCheckError);
        },
        { objection: unprotected },
      ),
    },
  ],
};
