/** Which host runs each clone, and on which of its queues. */

import {
  type Clone,
  deviceCountOf,
  Direction,
  issues,
  type Job,
  largestIoBytes,
} from "@nvmeof/workload";

/** The clones of one phase that one host runs. */
export interface Assignment {
  readonly clones: Clone[];
  /** The namespace of each device: those of the first clone, then those of the next. */
  readonly nsids: number[];
}

/** Deals the clones out like cards. The result is by host, then by phase. */
export function dealOut(
  phases: readonly (readonly Clone[])[],
  hostCount: number,
  nsidsOf: (job: Job) => readonly number[],
): Assignment[][] {
  const hands = Array.from({ length: hostCount }, () =>
    phases.map((): Assignment => ({ clones: [], nsids: [] })),
  );
  phases.flat().forEach((clone, index) => {
    const { clones, nsids } = hands[index % hostCount]![clone.phase]!;
    clones.push(clone);
    nsids.push(...nsidsOf(clone.job));
  });
  return hands;
}

/** The part of an assignment that is for some of its jobs. */
export function onlyJobs({ clones, nsids }: Assignment, names: ReadonlySet<string>): Assignment {
  const isKept = clones.flatMap(({ job }) =>
    Array<boolean>(deviceCountOf(job)).fill(names.has(job.name)),
  );
  return {
    clones: clones.filter(({ job }) => names.has(job.name)),
    nsids: nsids.filter((_, device) => isKept[device]),
  };
}

export function cloneCountOf(phases: readonly Assignment[]): number {
  return phases.reduce((sum, { clones }) => sum + clones.length, 0);
}

/**
 * The index of the I/O queue that the clone at `place` uses. Clones take the queues in turn, over
 * all phases, so those that run together are the last to share one.
 */
export const queueOf = (place: number, queues: number): number => place % queues;

/** The most commands that a clone can have in flight. A read or write past MDTS takes several. */
export function commandDepthOf(job: Job, maxTransferBytes: number): number {
  const movesData = issues(job, Direction.read) || issues(job, Direction.write);
  return job.iodepth * (movesData ? Math.ceil(largestIoBytes(job) / maxTransferBytes) : 1);
}

/** For each queue, the most commands that it can have in flight. */
export function queueDepthsOf(
  phases: readonly Assignment[],
  queues: number,
  maxTransferBytes: number,
): number[] {
  const deepest = Array<number>(queues).fill(0);
  let place = 0;
  for (const { clones } of phases) {
    const depths = new Map<number, number>();
    for (const { job } of clones) {
      const queue = queueOf(place++, queues);
      depths.set(queue, (depths.get(queue) ?? 0) + commandDepthOf(job, maxTransferBytes));
      deepest[queue] = Math.max(deepest[queue]!, depths.get(queue)!);
    }
  }
  return deepest;
}
