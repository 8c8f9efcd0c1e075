/** The estimate's queueing theory: how long each part of a run takes, given what it must pass. */

import { NS_PER_S } from "@nvmeof/wire";
import { type Part, sumOf } from "./run.js";

const HALVINGS = 16;
/** A resource counts as full by this power of its load, so that there is no edge for a search to trip on. */
export const SHARPNESS = 60;

/** Something for which I/Os take turns. Each list is by part. */
export interface Resource {
  /** The share of the time for which it is busy at the measured IOPS. */
  readonly load: number;
  /** The mean time of a turn. */
  readonly turnNs: number;
  /** At the measured IOPS, what is left on average of other work that goes first, such as a program. */
  readonly foundNs?: number;
  /** How many times the mean wait an I/O waits. */
  readonly waits: readonly number[];
  /** From 0 to 1: how far an I/O is held up once it is full. */
  readonly blocks: readonly number[];
}

/** `heldNs` is each part's time on one of the `servers`. */
export function resourceOf(
  parts: readonly Part[],
  heldNs: readonly number[],
  servers = 1,
): Resource {
  let [busy, squares] = [0, 0];
  heldNs.forEach((ns, index) => {
    const share = (ns * parts[index]!.iops) / NS_PER_S;
    busy += share;
    squares += share * ns;
  });
  const uses = heldNs.map((ns) => Number(ns > 0));
  return { load: busy / servers, turnNs: busy && squares / busy, waits: uses, blocks: uses };
}

/** The drives, or all that lies before them. */
export interface Stretch {
  /** Each part's time there, if it waits for no other I/O. */
  readonly unqueuedNs: readonly number[];
  readonly resources: readonly Resource[];
  /** How many I/Os can be there at once. */
  readonly rivals: number;
}

/** What the jobs keep in flight. A pace is the run's speed, as a multiple of what was measured. */
export interface Demand {
  /** By part: its I/Os for each ns, as measured. */
  readonly perNs: readonly number[];
  /** By part: whether it is among the `queued`. A job with a rate does not count beside one without. */
  readonly isQueued: readonly boolean[];
  readonly queued: number;
  /** Whether every job has a rate, and so none goes faster than it was measured to. */
  readonly isPaced: boolean;
}

/** By halving, the largest value from 0 to `most` that passes. */
function largestUpTo(most: number, passes: (value: number) => boolean): number {
  if (passes(most)) return most;
  let [low, high] = [0, most];
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low || high;
}

function timesAt(pace: number, { unqueuedNs, resources, rivals }: Stretch): number[] {
  const timesNs = unqueuedNs.slice();
  for (const { load, turnNs, foundNs = 0, waits } of resources) {
    const busy = (pace * load * (rivals - 1)) / rivals;
    const waitNs = ((turnNs / 2) * busy + pace * foundNs) / (1 - busy);
    for (let i = 0; i < waits.length; i++) timesNs[i]! += waits[i]! * waitNs;
  }
  return timesNs;
}

/**
 * The fastest pace at which the jobs' queues can keep the I/Os in flight, and the latencies at that
 * pace. `slots` is how many commands the drives can work on together.
 */
export function equilibriumOf(
  { perNs, isQueued, queued, isPaced }: Demand,
  before: Stretch,
  drives: Stretch,
  slots: number,
): { pace: number; latenciesNs: number[] } {
  const inFlightAt = (pace: number, timesNs: readonly number[]): number =>
    timesNs.reduce((sum, ns, i) => (isQueued[i] ? sum + pace * perNs[i]! * ns : sum), 0);
  // By Little's law, how many more I/Os the jobs have in flight, and the drives could take on.
  const stateAt = (pace: number): { timesNs: number[]; spare: number; free: number } => {
    const driveNs = timesAt(pace, drives);
    const timesNs = timesAt(pace, before).map((ns, i) => ns + driveNs[i]!);
    const taken = driveNs.reduce((sum, ns, i) => sum + pace * perNs[i]! * ns, 0);
    return { timesNs, spare: queued - inFlightAt(pace, timesNs), free: slots - taken };
  };
  const resources = [...drives.resources, ...before.resources];
  const fullest = Math.max(...resources.map(({ load }) => load));
  const most = Math.min(1 / fullest, isPaced ? 1 : queued / inFlightAt(1, drives.unqueuedNs));
  const pace = largestUpTo(most, (tried) => {
    const { spare, free } = stateAt(tried);
    return spare >= 0 && free >= 0;
  });

  // The rest of the queue waits at whatever is full, or, for want of a slot, before the drive.
  const { timesNs, spare, free } = stateAt(pace);
  const rest = isPaced && pace === 1 ? 0 : Math.max(spare, 0);
  const admitted = Math.max(Math.min(rest, free), 0);
  const blocked = perNs.map((_, i) =>
    sumOf(resources, ({ load, blocks }) => blocks[i]! * (load / fullest) ** SHARPNESS),
  );
  const all = perNs.map(() => 1);
  const blockedNs = Math.min(admitted / (inFlightAt(pace, blocked) || 1), NS_PER_S);
  const slotNs = (rest - admitted) / inFlightAt(pace, all);
  return { pace, latenciesNs: timesNs.map((ns, i) => ns + slotNs + blockedNs * blocked[i]!) };
}
