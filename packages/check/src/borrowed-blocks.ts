import { FORCE_UNIT_ACCESS, generateProtection, Status, withoutMetadata } from "@nvmeof/nvme";
import { Random, type Task } from "@nvmeof/wire";
import { type Disk, protectionAt } from "./disk.js";
import { Breach } from "./evidence.js";
import { sameBytes } from "./fields.js";
import type { Probe } from "./probe.js";
import { type Reply, succeeded } from "./probe-queue.js";

/** With these, a good target may refuse to write a block that it has read. */
const EXCUSES: readonly number[] = [
  Status.namespaceWriteProtected,
  Status.writeToReadOnlyRange,
  Status.accessDenied,
  Status.capacityExceeded,
  Status.reservationConflict,
];
/** Large enough to be quick, and small enough that a fault of the largest transfers is not met here. */
const PIECE_BYTES = 64 * 1024;

/**
 * A run of blocks that a check may overwrite. What they held is put back when it ends. Blocks are
 * counted from the start of the run.
 */
export class BorrowedBlocks {
  readonly disk: Disk;
  readonly slba: number;
  readonly count: number;
  readonly #probe: Probe;
  readonly #random: Random;
  /** What the blocks should hold by now. */
  readonly #expected: Uint8Array;

  private constructor(probe: Probe, disk: Disk, slba: number, count: number) {
    this.disk = disk;
    this.slba = slba;
    this.count = count;
    this.#probe = probe;
    this.#random = new Random(probe.clock.nowNs(), disk.nsid);
    this.#expected = new Uint8Array(count * disk.extendedBytes);
  }

  /** Saves blocks, and leaves them as they are. The middle of a namespace is far from its partition tables. */
  static *save(
    probe: Probe,
    disk: Disk,
    count: number,
    slba = Math.floor((addressableBlocks(disk) - count) / 2),
  ): Task<BorrowedBlocks> {
    const blocks = new BorrowedBlocks(probe, disk, slba, count);
    const saved = blocks.contents(0, count);
    // One read that came damaged, or another host at work, would have us put back the wrong data.
    const unread =
      (yield* blocks.#readAll(disk, blocks.#expected)) ?? (yield* blocks.#readAll(disk, saved));
    if (unread) probe.skip(`${blocks.#name} cannot be saved: ${unread.received}`);
    const sent = `two reads of ${blocks.#name}, to save them`;
    const [isSure, evidence] = sameBytes({ sent }, "the same data twice", saved, blocks.#expected);
    if (!isSure) throw new Breach(evidence);
    probe.undo(`put back ${blocks.#name}`, function* (fresh) {
      yield* blocks.#restore(yield* disk.through(yield* fresh.controller()), saved);
    });
    return blocks;
  }

  /** Saves some blocks, and fills them with noise. */
  static *borrow(probe: Probe, disk: Disk, count: number): Task<BorrowedBlocks> {
    const blocks = yield* BorrowedBlocks.save(probe, disk, count);
    blocks.note(0, blocks.noise(0, count));
    return yield* blocks.#writeOrSkip();
  }

  /** One block that has been seen to take a write, and that still has its own data. */
  static *writable(probe: Probe, disk: Disk): Task<BorrowedBlocks> {
    return yield* (yield* BorrowedBlocks.save(probe, disk, 1)).#writeOrSkip();
  }

  /** New contents for some blocks. */
  noise(first: number, count: number): Uint8Array {
    return this.protect(first, this.#random.fill(new Uint8Array(count * this.disk.extendedBytes)));
  }

  /** Gives contents their protection information, if the format has any. */
  protect(first: number, data: Uint8Array): Uint8Array {
    const { format } = this.disk;
    if (format.protection !== 0) generateProtection(format, data, protectionAt(this.slba + first));
    return data;
  }

  /** A copy of what some blocks should hold. */
  contents(first: number, count: number): Uint8Array {
    const { extendedBytes } = this.disk;
    return this.#expected.slice(first * extendedBytes, (first + count) * extendedBytes);
  }

  /** Records what a command should have put in some blocks. */
  note(first: number, data: Uint8Array): void {
    this.#expected.set(data, first * this.disk.extendedBytes);
  }

  /** A Write of new contents, which has to succeed. `flags` go into dword 12. */
  *rewrite(first: number, count: number, flags = 0): Task<Reply> {
    const data = this.noise(first, count);
    this.note(first, data);
    return succeeded(yield* this.disk.write(this.slba + first, data, flags));
  }

  /** Reads all the blocks after `cause`, and expects what has been noted. */
  *expectContents(
    cause: Pick<Reply, "sent">,
    expected: string,
    { disk = this.disk, ignoresMetadata = false } = {},
  ): Task<void> {
    const found = new Uint8Array(this.#expected.length);
    const unread = yield* this.#readAll(disk, found);
    if (unread) succeeded(unread);
    const part = (data: Uint8Array): Uint8Array =>
      ignoresMetadata ? withoutMetadata(disk.format, data) : data;
    const sent = `${cause.sent}, and then reads of ${this.#name}`;
    this.#probe.expect(...sameBytes({ sent }, expected, part(this.#expected), part(found)));
  }

  get #name(): string {
    const { slba, count, disk } = this;
    const run = count === 1 ? `block ${slba}` : `blocks ${slba} to ${slba + count - 1}`;
    return `${run} of namespace ${disk.nsid}`;
  }

  *#writeOrSkip(): Task<this> {
    const refusal = yield* this.#writeAll(this.disk, this.#expected);
    if (refusal && EXCUSES.includes(refusal.code)) {
      this.#probe.skip(`namespace ${this.disk.nsid} answers a write with ${refusal.received}`);
    }
    if (refusal) succeeded(refusal);
    return this;
  }

  /** Blocks that never changed are not written, as that may be what the target refuses. */
  *#restore(disk: Disk, saved: Uint8Array): Task<void> {
    const found = new Uint8Array(saved.length);
    if (!(yield* this.#readAll(disk, found)) && Buffer.compare(found, saved) === 0) return;
    const failed =
      (yield* this.#writeAll(disk, saved, FORCE_UNIT_ACCESS)) ??
      (yield* this.#readAll(disk, found));
    if (failed) succeeded(failed);
    const sent = "writes of what they held before, and then reads";
    const [isRestored, evidence] = sameBytes({ sent }, "what was written", saved, found);
    if (!isRestored) throw new Breach(evidence);
  }

  #readAll(disk: Disk, into: Uint8Array): Task<Reply | undefined> {
    return this.#inPieces(into, function* (slba, piece) {
      const reply = yield* disk.read(slba, piece.length / disk.extendedBytes);
      piece.set(reply.data);
      return reply;
    });
  }

  #writeAll(disk: Disk, data: Uint8Array, flags = 0): Task<Reply | undefined> {
    return this.#inPieces(data, (slba, piece) => disk.write(slba, piece, flags));
  }

  /** Gives the first reply that is a failure, if any is. */
  *#inPieces(
    data: Uint8Array,
    move: (slba: number, piece: Uint8Array) => Task<Reply>,
  ): Task<Reply | undefined> {
    const { extendedBytes, maxBlocks } = this.disk;
    const step = Math.min(Math.ceil(PIECE_BYTES / extendedBytes), maxBlocks);
    for (let first = 0; first < this.count; first += step) {
      const piece = data.subarray(first * extendedBytes, (first + step) * extendedBytes);
      const reply = yield* move(this.slba + first, piece);
      if (reply.code !== Status.success) return reply;
    }
    return undefined;
  }
}

/** The namespace's size, or as much of it as a number can count exactly. */
export function addressableBlocks({ namespace }: Disk): number {
  return Math.min(Number(namespace.fields.nsze), Number.MAX_SAFE_INTEGER);
}

/** As many blocks as fit in `maxBytes` and in one command, but at least one. */
export function blocksWithin(disk: Disk, maxBytes: number): number {
  const fitting = Math.max(Math.floor(maxBytes / disk.extendedBytes), 1);
  return Math.min(fitting, disk.maxBlocks, addressableBlocks(disk));
}
