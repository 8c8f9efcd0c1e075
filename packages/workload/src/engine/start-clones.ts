import { type Clock, NS_PER_MS, Random, type Timer } from "@nvmeof/wire";
import type { BlockDevice } from "../block-device.js";
import type { ReadIolog } from "../iolog/log-reading.js";
import { IologWriter, loggingDisk } from "../iolog/writer.js";
import { deviceCountOf, type Job } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { addCloneTimes, type EntryResults, Recorder } from "../results/recorder.js";
import { type Progress, Totals } from "../results/totals.js";
import { LogBook, type LogSink } from "../rules/logs.js";
import { RuleBook } from "../rules/rule-book.js";
import type { DiskZones } from "../zones/disk-zones.js";
import { CloneRunner, type Recorders, type RunContext } from "./clone-runner.js";
import type { RunHistory } from "./history.js";
import { Scheduler } from "./scheduler.js";
import { Ties } from "./ties.js";

/** Gigabytes of buffers take seconds to fill, and keep-alives must go out meanwhile. */
const MAX_FILLING_NS = 100 * NS_PER_MS;

/** What an I/O log calls the device of a job that has no filename. */
const NAMELESS_DEVICE = "namespace";

/** What the clones of one `startClones` call measured, as plain data. */
export interface PhaseResults {
  readonly entries: EntryResults[];
  /** The most I/Os that were at one time submitted and not yet reaped. */
  readonly maxInFlight: number;
  /** A line for each distinct I/O error or verify mismatch, up to a limit. */
  readonly failures: string[];
  /** Whether a job has called off the phases that follow, by `exit_what=all`. */
  readonly endsRun: boolean;
  /** For each clone that has fallen behind the times of its log: how far, at the most. */
  readonly lateReplays: readonly { readonly job: string; readonly lateNs: number }[];
}

export interface RunningClones {
  /** Issues no more I/O; `done` follows once the I/Os in flight have ended. */
  stop(): void;
  /**
   * Like `stop`, but writes that are due to be verified are read back first. `afterNsOf` says how
   * much longer each job may work, which may be for ever.
   */
  expire(afterNsOf?: (clone: Clone) => number): void;
  /** The clones that only time ends, and that have fallen behind their rates, will not catch up. */
  dropArrears(): void;
  /** For each clone, how much of its size it has issued, from 0 to 1, and whether it has ended. */
  headway(): { readonly clone: Clone; readonly shareDone: number; readonly hasEnded: boolean }[];
  /** How much longer the last of a job's clones will work, if it keeps the pace that it has had. */
  timeLeftNs(job: Job): number;
  /** Whether all of a job's clones have ended. */
  hasFinished(jobName: string): boolean;
  progress(): Progress;
  /** Whether some clone has yet to find the depth for its latency target. */
  isSearching(): boolean;
  /** The results so far; it also brings the logs up to date. May be called at any time. */
  results(): PhaseResults;
}

/** The host that clones run on. */
export interface Hosting {
  /**
   * Asked once for each device of each clone, before any I/O. `index` is the clone's place among
   * those that are started together, and `device` counts over all of them.
   */
  deviceOf(index: number, device: number): BlockDevice;
  /** The same for all of one host's clones, in every phase. */
  readonly history: RunHistory;
  /** Likewise, by disk: the zones of each that has a `ZonePlan`. */
  readonly zones?: ReadonlyMap<number, DiskZones>;
  /** For clones that replay a log. */
  readonly readIolog?: ReadIolog;
  /** By path, for clones with `write_iolog`. One log may run through several phases. */
  readonly iologWriters?: Map<string, IologWriter>;
}

/** Runs any share of one phase's clones. `done` is called once, and never before this has returned. */
export function startClones(
  clones: readonly Clone[],
  hosting: Hosting,
  clock: Clock,
  done: () => void,
  logSink?: LogSink,
): RunningClones {
  let running = clones.length;
  // The clock is the only thing here that differs between runs, and in a simulation it does not.
  const noise = new Random(clock.nowNs(), clones[0]?.index);
  const scheduler = new Scheduler(clock);
  const totals = new Totals();
  const logs = logSink && new LogBook(logSink, (line) => totals.fail(line));
  const context: RunContext = {
    clock,
    scheduler,
    totals,
    ruleBook: new RuleBook(logs),
    zones: hosting.zones ?? new Map(),
    seed: noise.uint32(),
    noise,
    readIolog: hosting.readIolog,
    cloneEnded(clone, hasFailed, nowNs) {
      scheduler.wakeAll(ties.ended(clone, hasFailed, nowNs));
      if (--running === 0) clock.defer(done);
    },
  };
  const logging = (clone: Clone, device: number, disk: BlockDevice): BlockDevice => {
    const path = clone.logFiles?.find(([series]) => series === "io")?.[1];
    if (path === undefined) return disk;
    const writers = hosting.iologWriters!;
    const writer = writers.get(path) ?? new IologWriter();
    writers.set(path, writer);
    const deviceName = clone.job.filenames[device] ?? NAMELESS_DEVICE;
    return loggingDisk(disk, (action, offset, length) =>
      logs!.add(path, writer.textOf({ timeNs: clock.nowNs(), deviceName, action, offset, length })),
    );
  };
  let devicesGiven = 0;
  const recorders = new Map<number, Recorders>();
  const runners = clones.map((clone, index) => {
    const { entry } = clone;
    const pair = recorders.get(entry.index) ?? {
      ramp: new Recorder(entry),
      measured: new Recorder(entry),
    };
    recorders.set(entry.index, pair);
    const devices = Array.from({ length: deviceCountOf(clone.job) }, (_, device) =>
      logging(clone, device, hosting.deviceOf(index, devicesGiven++)),
    );
    return new CloneRunner(clone, devices, hosting.history, pair, context);
  });

  const ties = new Ties(runners);
  const filling = fillAll(runners);
  let pause: Timer | undefined;
  const fillAndStart = (): void => {
    const pauseNs = clock.nowNs() + MAX_FILLING_NS;
    while (!filling.next().done) {
      if (clock.nowNs() < pauseNs) continue;
      pause = clock.after(0, fillAndStart);
      return;
    }
    ties.start(clock.nowNs());
    scheduler.wakeAll(runners);
  };
  const timeLeftOf = (some: readonly CloneRunner[]): number =>
    some.reduce((most, runner) => Math.max(most, runner.timeLeftNs(clock.nowNs())), 0);
  if (running === 0) clock.defer(done);
  fillAndStart();

  return {
    stop() {
      pause?.cancel();
      const nowNs = clock.nowNs();
      for (const runner of runners) runner.stop(nowNs);
      scheduler.wakeAll(runners);
    },
    expire(afterNsOf = () => 0) {
      const nowNs = clock.nowNs();
      for (const runner of runners) runner.expire(nowNs + afterNsOf(runner.clone));
      scheduler.wakeAll(runners);
    },
    dropArrears() {
      for (const runner of runners)
        if (runner.clone.job.timeBased) runner.dropArrears(clock.nowNs());
    },
    headway: () =>
      runners.map(({ clone, shareDone, hasEnded }) => ({ clone, shareDone, hasEnded })),
    timeLeftNs: (job) => timeLeftOf(runners.filter(({ clone }) => clone.job === job)),
    hasFinished: (jobName) => ties.hasFinished(jobName),
    progress: () => ({ ...totals.progress(), timeLeftNs: timeLeftOf(runners) }),
    isSearching: () => runners.some((runner) => runner.isSearching),
    results() {
      logs?.flush();
      const nowNs = clock.nowNs();
      const entries = new Map<number, EntryResults>();
      for (const [index, { measured }] of recorders) entries.set(index, measured.snapshot());
      for (const runner of runners) {
        const results = entries.get(runner.clone.entry.index)!;
        addCloneTimes(results, runner.clone.job, runner.timesUntil(nowNs));
        results.timeLeftNs = Math.max(results.timeLeftNs, runner.timeLeftNs(nowNs));
        const startMs = (logSink?.epochMs ?? 0) + runner.measureFromNs / NS_PER_MS;
        if (runner.measureFromNs <= nowNs) results.startMs = Math.min(results.startMs, startMs);
        for (const rule of runner.rules) rule.report?.(results);
      }
      const { maxInFlight } = totals;
      const { endsRun } = ties;
      const lateReplays = runners.flatMap(({ clone, lateNs }) =>
        lateNs > 0 ? { job: clone.job.name, lateNs } : [],
      );
      const failures = totals.failures();
      return { entries: [...entries.values()], maxInFlight, failures, endsRun, lateReplays };
    },
  };
}

function* fillAll(runners: readonly CloneRunner[]): Generator<void> {
  for (const runner of runners) yield* runner.fillBuffers();
}
