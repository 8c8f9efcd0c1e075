import { type Clock, Random } from "@nvmeof/wire";
import type { BlockDevice } from "../block-device.js";
import type { Clone } from "../plan.js";
import { addCloneTimes, type EntryResults, Recorder } from "../results/recorder.js";
import { type Progress, Totals } from "../results/totals.js";
import { CloneRunner, type RunContext } from "./clone-runner.js";
import { Scheduler } from "./scheduler.js";

/** What the clones of one `startClones` call measured, as plain data. */
export interface PhaseResults {
  readonly entries: EntryResults[];
  /** The most I/Os that were at one time submitted and not yet reaped. */
  readonly maxInFlight: number;
  /** A line for each distinct I/O error or verify mismatch, up to a limit. */
  readonly failures: string[];
}

export interface RunningClones {
  /** Issues no more I/O; `done` follows once the I/Os in flight have ended. */
  stop(): void;
  /** Like `stop`, but writes that are due to be verified are read back first. */
  expire(): void;
  progress(): Progress;
  /** The results so far. May be called at any time. */
  results(): PhaseResults;
}

/**
 * Runs any share of one phase's clones. `deviceOf` is asked once for each, by its index in
 * `clones`, before any I/O. `done` is called once, and never before this function has returned.
 */
export function startClones(
  clones: readonly Clone[],
  deviceOf: (index: number) => BlockDevice,
  clock: Clock,
  done: () => void,
): RunningClones {
  let running = clones.length;
  // The clock is the only thing here that differs between runs, and in a simulation it does not.
  const noise = new Random(clock.nowNs(), clones[0]?.index);
  const context: RunContext = {
    clock,
    scheduler: new Scheduler(clock),
    totals: new Totals(),
    runId: noise.uint32(),
    noise,
    cloneEnded() {
      if (--running === 0) clock.defer(done);
    },
  };
  const { scheduler, totals } = context;
  const recorders = new Map<number, Recorder>();
  const runners = clones.map((clone, index) => {
    const recorder = recorders.get(clone.entry.index) ?? new Recorder(clone.entry);
    recorders.set(clone.entry.index, recorder);
    return new CloneRunner(clone, deviceOf(index), recorder, context);
  });

  const startNs = clock.nowNs();
  for (const runner of runners) runner.startAt(startNs);
  if (running === 0) clock.defer(done);
  scheduler.wakeAll(runners);

  return {
    stop() {
      const nowNs = clock.nowNs();
      for (const runner of runners) runner.stop(nowNs);
      scheduler.wakeAll(runners);
    },
    expire() {
      const nowNs = clock.nowNs();
      for (const runner of runners) runner.expire(nowNs);
      scheduler.wakeAll(runners);
    },
    progress: () => totals.progress(),
    results() {
      const nowNs = clock.nowNs();
      const entries = new Map<number, EntryResults>();
      for (const [index, recorder] of recorders) entries.set(index, recorder.snapshot());
      clones.forEach(({ entry, job }, index) => {
        addCloneTimes(entries.get(entry.index)!, job, runners[index]!.timesUntil(nowNs));
      });
      const { maxInFlight } = totals;
      return { entries: [...entries.values()], maxInFlight, failures: totals.failures() };
    },
  };
}
