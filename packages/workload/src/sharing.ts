/** Which clones meet on the same blocks, where that matters to one that verifies. */

import { groupedBy } from "@nvmeof/wire";
import { changesData, Direction, issues, type Job, markOf, phasesOf, trims } from "./jobs/job.js";
import type { Clone } from "./plan.js";
import { greatestCommonDivisor } from "./regions.js";

/** A disk of which a history must be kept, as plain data. */
export interface Sharing {
  readonly disk: number;
  /** Every I/O that the history hears of covers whole grains of this size. */
  readonly grainBytes: number;
  /** Whether all writes to it carry stamps of one kind. */
  readonly isUniform: boolean;
}

/** One of a clone's devices, and the disk that it is. */
export interface Use {
  readonly clone: Clone;
  readonly device: number;
  readonly disk: number;
  readonly blockBytes: number;
}

/** Stamps are made a block at a time, and a bare pattern begins anew with each grain. */
function formatOf({ clone: { job, grainBytes, startBytes }, blockBytes }: Use): string {
  return [
    markOf(job),
    job.verifyHeaders ? blockBytes : [grainBytes, startBytes % grainBytes],
  ].join();
}

const verifies = (job: Job): boolean => job.verify === "on";
/** Whether it checks blocks that it need not have written itself. */
const checksAnyRead = (job: Job): boolean =>
  verifies(job) && (issues(job, Direction.read) || job.verifyOnly);

/** Whether some clone cannot judge what it reads without knowing what the others have done. */
export function needsHistory(jobs: readonly Job[]): boolean {
  let hasChanged = false;
  return phasesOf(jobs).some((together) => {
    const changedEarlier = hasChanged;
    hasChanged ||= together.some(changesData);
    const readsOthers = (job: Job): boolean =>
      changesData(job) ? changedEarlier && checksAnyRead(job) : hasChanged;
    const trimming = together.filter(trims).reduce((sum, { numjobs }) => sum + numjobs, 0);
    return together
      .filter(verifies)
      .some((job) => readsOthers(job) || trimming > Number(trims(job)));
  });
}

/** The clones whose region overlaps that of another, among those that `counts` picks. */
function overlapped(clones: readonly Clone[], counts: (job: Job) => boolean): Set<Clone> {
  const sorted = clones.toSorted((a, b) => a.startBytes - b.startBytes);
  const found = new Set<Clone>();
  let furthestEnd = 0;
  for (const clone of sorted) {
    if (clone.startBytes < furthestEnd) found.add(clone);
    if (counts(clone.job)) furthestEnd = Math.max(furthestEnd, clone.startBytes + clone.sizeBytes);
  }
  let nextStart = Infinity;
  for (const clone of sorted.reverse()) {
    if (nextStart < clone.startBytes + clone.sizeBytes) found.add(clone);
    if (counts(clone.job)) nextStart = clone.startBytes;
  }
  return found;
}

/** Sets each clone's `othersWrite` and `sharing`. */
export function findSharing(all: readonly Use[]): void {
  const relevant = all.filter(({ clone: { job } }) => verifies(job) || changesData(job));
  for (const uses of groupedBy(relevant, ({ disk }) => disk)) {
    const jobs = [...new Set(uses.map(({ clone }) => clone.job))];
    if (!jobs.some(verifies)) continue;
    let meetsTrims = false;
    for (const together of groupedBy(uses, ({ clone }) => clone.phase)) {
      const clones = together.map(({ clone }) => clone);
      const shared = overlapped(clones, changesData);
      for (const { clone, device } of together) clone.othersWrite[device] = shared.has(clone);
      meetsTrims ||= overlapped(clones, trims).size > 0;
    }
    const writes = (job: Job): boolean => issues(job, Direction.write);
    if (!meetsTrims && !(jobs.some(writes) && jobs.some(checksAnyRead))) continue;
    const formatted = uses.filter(({ clone: { job } }) => verifies(job) || writes(job));
    const sharing: Sharing = {
      disk: uses[0].disk,
      grainBytes: uses
        .flatMap(({ clone }) => [clone.grainBytes, clone.startBytes])
        .reduce(greatestCommonDivisor),
      isUniform: new Set(formatted.map(formatOf)).size === 1,
    };
    for (const { clone, device } of uses) clone.sharing[device] = sharing;
  }
}
