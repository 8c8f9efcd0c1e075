/** What a loss of power does to the changes that were not yet durable. */

import { Status, type Store } from "@nvmeof/nvme";
import { type Random, type Task, untilCalled } from "@nvmeof/wire";
import { type Extent, Extents } from "./extents.js";
import type { UndoEntry } from "./undo-log.js";

/** How likely a change is to be torn. Any other is as likely to be kept as to be lost. */
const CHANCE_OF_TEARING = 0.2;

/** Writes, Write Zeroes and deallocated ranges all count as changes. */
export interface Losses {
  /** The changes that were not yet durable when the power went. */
  unflushedChanges: number;
  /** Those of them that were lost, wholly or in part. */
  lostChanges: number;
  /** The bytes of those changes that were lost. */
  lostBytes: number;
}

/**
 * Undoes a random choice of `entries`, newest first. A block keeps the newest version that is
 * chosen to survive, so any of its versions may, and the changes before that one leave it alone.
 */
export function* rollBack(
  { store, blockBytes }: { readonly store: Store; readonly blockBytes: number },
  entries: readonly UndoEntry[],
  random: Random,
  losses: Losses,
): Task<void> {
  const survivors = new Extents();
  for (const entry of [...entries].reverse()) {
    for (const part of survivingParts(entry, blockBytes, random)) survivors.add(part);
    const { before } = entry;
    if (!before) continue;
    let lostBytes = 0;
    for (const { start, end } of survivors.gapsIn(entry)) {
      const status = yield* untilCalled<number>((done) => {
        if (before === "zeroes") store.deallocate(start, end - start, done);
        else store.write(start, before.subarray(start - entry.start, end - entry.start), done);
      });
      // A change that cannot be undone, as on a full disk, is one more that has survived.
      if (status === Status.success) lostBytes += end - start;
    }
    losses.unflushedChanges++;
    losses.lostChanges += Number(lostBytes > 0);
    losses.lostBytes += lostBytes;
  }
  yield* untilCalled<number>((done) => store.flush(done));
}

/** Identify's Atomic Write Unit Power Fail is one block, so a change may tear between any two. */
function survivingParts(entry: UndoEntry, blockBytes: number, random: Random): Extent[] {
  if (!entry.before) return [entry];
  const survives = (): boolean => random.below(2) === 0;
  if (entry.isAtomic || random.fraction() >= CHANCE_OF_TEARING) return survives() ? [entry] : [];
  const parts: Extent[] = [];
  for (let start = entry.start; start < entry.end; start += blockBytes) {
    if (survives()) parts.push({ start, end: start + blockBytes });
  }
  return parts;
}
