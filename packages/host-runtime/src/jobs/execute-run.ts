import type { NamespaceInfo } from "@nvmeof/initiator";
import {
  afterBatch,
  type Clock,
  every,
  gather,
  groupedBy,
  NS_PER_MS,
  NS_PER_S,
  runTask,
  type Task,
  type Timer,
  until,
  type UsageError,
} from "@nvmeof/wire";
import {
  type Clone,
  type CpuUsage,
  type FinishedPhase,
  type Job,
  type JobSet,
  type Plan,
  planRun,
} from "@nvmeof/workload";
import { describeLink, type HostLink } from "../open-paths.js";
import { dealOut } from "./assignments.js";
import type { JobRunner } from "./job-host.js";
import type { Choices } from "./nsid-choices.js";
import { PROGRESS_MS, type RunProgress, type WorkloadOptions } from "./options.js";
import { place, refusalOf, type TargetFacts } from "./placement.js";
import { runPhases } from "./run-phases.js";
import { StatusTimer } from "./status-timer.js";

/** After an interruption, how long the I/Os in flight get to end. */
const GRACE_NS = NS_PER_S;

/** A replay that is later than this at any point has not kept to its log. */
const LATE_REPLAY_NS = 50 * NS_PER_MS;

/** A run that is connected and planned, and has done no I/O. */
export interface PreparedRun {
  readonly transport: string;
  readonly url: string;
  readonly hosts: readonly JobRunner[];
  readonly facts: TargetFacts;
  readonly placed: ReadonlyMap<Job, readonly NamespaceInfo[]>;
  readonly plan: Plan;
  readonly refusal: UsageError | undefined;
}

/** What the leader of a run needs of its world. */
export interface RunPlatform {
  readonly clock: Clock;
  /** Tells the data of this run from that of any earlier one. */
  readonly runId: number;
  /** Makes the logs that the clones ask for, and gives the clones their paths. */
  openLogs(phases: readonly Clone[][]): Clone[][];
  /** Returns a function that gives the CPU time which has been used since. */
  startCpuReading(): () => CpuUsage;
}

export interface ExecutedRun {
  /** Fewer than were planned, if the run was interrupted or a job called it off. */
  readonly phases: FinishedPhase[];
  readonly ioQueues: number;
  /** Whether the caller's signal ended it before its time. */
  readonly isInterrupted: boolean;
  /** Whether its last phase goes on. */
  readonly isRunning?: boolean;
}

/** Someone who wants to see the run so far, every so many seconds. */
export interface StatusWatcher {
  readonly seconds: number;
  show(soFar: ExecutedRun): void;
}

interface PhaseStatus {
  readonly timer: StatusTimer;
  show(soFar: FinishedPhase): void;
}

/** Connects hosts that share one `link`, and fits the jobs to the namespaces that they find. */
export function* prepareRun(
  jobSet: JobSet,
  link: HostLink,
  hosts: readonly JobRunner[],
  choices: Choices,
): Task<PreparedRun> {
  const facts = (yield* gather(hosts.map((host) => host.identify())))[0]!;
  const placed = place(jobSet.jobs, facts, choices);
  const plan = planRun(jobSet, (job, device) => placed.get(job)![device]!);
  for (const note of plan.notes) choices.onNote?.(note);
  const refusal = refusalOf(placed, facts, choices);
  return { ...describeLink(link), hosts, facts, placed, plan, refusal };
}

/** Runs every job to its end, unless the guard on writes refuses the run. */
export function* executeRun(
  platform: RunPlatform,
  { hosts, plan, placed, refusal }: PreparedRun,
  options: WorkloadOptions,
  watcher?: StatusWatcher,
): Task<ExecutedRun> {
  if (refusal) throw refusal;
  const hands = dealOut(platform.openLogs(plan.phases), hosts.length, (job) =>
    placed.get(job)!.map(({ nsid }) => nsid),
  );
  const queues = yield* gather(
    hosts.map((host, index) => host.prepare(hands[index]!, platform.runId, hosts.length === 1)),
  );
  const ioQueues = queues.reduce((sum, count) => sum + count);
  const timer = watcher && new StatusTimer(platform.clock, watcher.seconds);
  const statusAfter = (earlier: readonly FinishedPhase[]): PhaseStatus | undefined =>
    timer && {
      timer,
      show: (soFar) =>
        watcher.show({
          phases: [...earlier, soFar],
          ioQueues,
          isInterrupted: false,
          isRunning: true,
        }),
    };
  const phases = yield* runPhases<{ cpu: CpuUsage }>(
    hosts,
    plan.phases.length,
    (phase, earlier) =>
      watchToEnd(platform, hosts, phase, plan.phases[phase]!, options, statusAfter(earlier)),
    options.signal,
  );
  for (const note of notesOnLateReplays(phases)) options.onNote?.(note);
  return { phases, ioQueues, isInterrupted: options.signal?.aborted ?? false };
}

/** The time that an I/O waits to go out is in no latency, so nothing else would show it. */
function notesOnLateReplays(phases: readonly FinishedPhase[]): string[] {
  const late = phases
    .flatMap(({ results }) => results.flatMap(({ lateReplays }) => lateReplays))
    .filter(({ lateNs }) => lateNs > LATE_REPLAY_NS)
    .sort((a, b) => b.lateNs - a.lateNs);
  return groupedBy(late, ({ job }) => job).map(
    ([{ job, lateNs }]) =>
      `job ${job} fell up to ${Math.round(lateNs / NS_PER_MS)} ms behind the times of its log; ` +
      "raise iodepth, or lower replay_time_scale",
  );
}

function* watchToEnd(
  platform: RunPlatform,
  hosts: readonly JobRunner[],
  phase: number,
  clones: readonly Clone[],
  { signal, onProgress }: WorkloadOptions,
  status: PhaseStatus | undefined,
): Task<{ cpu: CpuUsage }> {
  const { clock } = platform;
  const jobs = [...new Set(clones.map(({ job }) => job.name))];
  const startNs = clock.nowNs();
  function* report(): Task<void> {
    const counts = yield* countsOf(hosts);
    onProgress?.({ jobs, seconds: (clock.nowNs() - startNs) / NS_PER_S, ...counts });
  }
  // The queues were opened inside a transport's callback, which must return before I/O starts.
  yield* afterBatch(clock);
  onProgress?.({ jobs, seconds: 0, ios: 0, bytes: 0 });
  const readCpu = platform.startCpuReading();
  let isOver = false;
  function* showStatus(done: () => void): Task<void> {
    const results = yield* gather(hosts.map((host) => host.results()));
    // Other threads may answer after the phase has ended.
    if (!isOver) status?.show({ results, cpu: readCpu() });
    done();
  }
  const timers: Timer[] = [];
  let interrupt = (): void => undefined;
  const onAbort = (): void => interrupt();
  signal?.addEventListener("abort", onAbort);
  try {
    yield* until<unknown>((settle) => {
      const meanwhile = (task: Task<unknown>): void =>
        runTask(task, (outcome) => {
          if ("error" in outcome) settle(outcome);
        });
      interrupt = () => {
        timers.push(clock.after(GRACE_NS, () => settle({ value: undefined })));
        meanwhile(gather(hosts.map((host) => host.stop())));
      };
      if (onProgress) timers.push(every(clock, PROGRESS_MS * NS_PER_MS, () => meanwhile(report())));
      if (status) timers.push(status.timer.start((done) => meanwhile(showStatus(done))));
      runTask(gather(hosts.map((host) => host.run(phase))), settle);
      // The first call of `onProgress` may itself have given the signal.
      if (signal?.aborted) interrupt();
    });
  } finally {
    isOver = true;
    signal?.removeEventListener("abort", onAbort);
    for (const timer of timers) timer.cancel();
  }
  return { cpu: readCpu() };
}

function* countsOf(
  hosts: readonly JobRunner[],
): Task<Pick<RunProgress, "ios" | "bytes" | "secondsLeft">> {
  const counts = { ios: 0, bytes: 0 };
  let leftNs = 0;
  for (const each of yield* gather(hosts.map((host) => host.progress()))) {
    if (!each) continue;
    counts.ios += each.readIos + each.writeIos + each.trimIos;
    counts.bytes += each.readBytes + each.writeBytes + each.trimBytes;
    leftNs = Math.max(leftNs, each.timeLeftNs);
  }
  return leftNs < Infinity ? { ...counts, secondsLeft: leftNs / NS_PER_S } : counts;
}
