import { assert, NvmeofError, type Outcome, runTask } from "@nvmeof/wire";
import {
  type Hosting,
  RunHistory,
  type Clone,
  isPaced,
  largestIoBytes,
  type LogSink,
  startClones,
} from "@nvmeof/workload";
import { withFoundDepths } from "./depth-search.js";
import { type Bottleneck, bottleneckOf } from "./measure/bottleneck.js";
import type { Usage } from "./measure/gauges.js";
import { Meter } from "./measure/meter.js";
import type { GroupFigures, Window } from "./measure/window.js";
import { Rig, verifies } from "./rig.js";
import { depthOf, type Simulation } from "./simulation.js";
import type { Findings, VirtualCapture } from "./testbeds/testbed.js";
import { MODELLED_TRANSPORTS } from "./testbeds/transports.js";
import { type Counters, World } from "./world.js";

/** Events for one phase that is left to find its own end, and for one whose length is given. */
const EVENT_BUDGET = 6_000_000;
const LONG_EVENT_BUDGET = 60_000_000;

/** A paced job whose queue is at least this full is held back by something other than its rate. */
const FULL_QUEUE = 0.9;

/** One reporting group. What concerns the hardware is shared by the groups that ran together. */
export interface GroupOutcome extends GroupFigures, Usage {
  readonly name: string;
  readonly errors: number;
  readonly failures: readonly string[];
  readonly isSteady: boolean;
  readonly endedBy: "steady" | "ios" | "job" | "budget";
  readonly measuredNs: number;
  /** With `latency_target`: the depth that was found, and measured. */
  readonly latencyDepth?: number;
  /** Of all the groups together, which is what `cpuNs` was spent on. */
  readonly phaseIos: number;
  readonly bottleneck: Bottleneck;
  readonly counters: Counters;
  readonly findings: Findings;
}

/** The same input always gives the same outcome. */
export function simulate(
  simulation: Simulation,
  capture?: VirtualCapture,
  logs?: LogSink,
): GroupOutcome[] {
  const transport = MODELLED_TRANSPORTS.get(simulation.transport);
  assert(transport, "the transport has been checked");
  const world = new World(simulation.seed, simulation.figures);
  const rig = new Rig(world, transport, simulation.scenario, simulation, capture);
  let connected: Outcome<void> | undefined;
  runTask(rig.connect(), (outcome) => (connected = outcome));
  world.runUntil(() => connected !== undefined);
  assert(connected, "the host's timers end every attempt to connect");
  if ("error" in connected) throw noProgress(connected.error.message);
  // Modelled disks start empty, so no run's data need be told from an earlier run's.
  const { count } = simulation.scenario.host;
  const histories = Array.from({ length: count }, () => new RunHistory(1, true));
  return simulation.phases.flatMap((_, phase) =>
    runPhase(world, rig, histories, simulation, phase, logs),
  );
}

function noProgress(cause: string): Error {
  return new NvmeofError(
    "no-progress",
    `the modelled fabric makes no progress (${cause}); check path.loss and the link rates`,
  );
}

function runPhase(
  world: World,
  rig: Rig,
  histories: readonly RunHistory[],
  simulation: Simulation,
  phase: number,
  logs?: LogSink,
): GroupOutcome[] {
  const { phases, scenario, ios } = simulation;
  const { clones: own, nsids } = phases[phase]!;
  // Each host runs every clone, on offsets of its own. Our warm-up replaces the job's own waits.
  const jobs = new Map(
    own.map(({ job }) => [job, { ...job, rampNs: 0, startDelayNs: [0, 0] as const }]),
  );
  const planned = Array.from({ length: scenario.host.count * own.length }, (_, index): Clone => {
    const clone = own[index % own.length]!;
    const logFiles = index < own.length ? clone.logFiles : undefined;
    return { ...clone, job: jobs.get(clone.job)!, index, logFiles };
  });
  const hostOf = (index: number): number => Math.floor(index / own.length);
  const hostingFor = (timer: Meter): Hosting => ({
    deviceOf: (index, device) =>
      rig.diskFor(hostOf(index), phase, index % own.length, device % nsids.length, timer),
    historyOf: (index) => histories[hostOf(index)]!,
  });
  const clones = withFoundDepths(world, planned, hostingFor);
  const largest = Math.max(...[...jobs.keys()].map(largestIoBytes));
  const meter = new Meter(world, { depth: depthOf(clones), largestIoBytes: largest, ios });
  let hasEnded = false;
  const running = startClones(clones, hostingFor(meter), world, () => (hasEnded = true), logs);
  /** Returns whether the jobs have ended. */
  const runFor = (events: number, isEnough = (): boolean => false): boolean => {
    const limit = world.events + events;
    world.runUntil(() => hasEnded || isEnough() || world.events > limit);
    return hasEnded;
  };

  const endedItself = runFor(
    ios === undefined ? EVENT_BUDGET : LONG_EVENT_BUDGET,
    () => meter.isDone,
  );
  if (!endedItself && meter.whole.ios === 0)
    throw noProgress("no I/O completed within the budget of events");
  const endedBy = endedItself
    ? "job"
    : !meter.isDone
      ? "budget"
      : ios === undefined
        ? "steady"
        : "ios";
  const groups = groupsOf(clones, endedItself ? meter.whole : meter.best, meter.whole);

  // What is left is not measured. A later job may verify all that this one was to write.
  const isLast = phase === phases.length - 1;
  if (verifies(simulation) || !isLast) {
    const mustFinish = verifies(simulation) && !isLast && !own.some(({ job }) => job.timeBased);
    if (!mustFinish) running.expire();
    if (!runFor(LONG_EVENT_BUDGET)) {
      throw new NvmeofError(
        "too-long",
        `job ${groups[0]!.name} is too long to simulate to its end; lower its size`,
      );
    }
  }
  const { entries, failures } = running.results();
  const errorsOf = new Map(entries.map(({ index, failedIos }) => [index, failedIos]));
  const findings = rig.findings();
  return groups.map(({ index, ...group }) => {
    const errors = errorsOf.get(index)!;
    const { isSteady } = meter;
    return { ...group, errors, failures: errors > 0 ? failures : [], isSteady, endedBy, findings };
  });
}

type Measured = Omit<GroupOutcome, "errors" | "failures" | "isSteady" | "endedBy" | "findings"> & {
  index: number;
};

/** A group that ended during the warm-up is reported from the `whole` run. */
function groupsOf(clones: readonly Clone[], measured: Window, whole: Window): Measured[] {
  const membersOf = new Map(clones.map(({ entry }) => [entry, [] as Clone[]]));
  for (const clone of clones) membersOf.get(clone.entry)!.push(clone);
  const readings = new Map(
    [measured, whole].map((each) => [each, { usage: each.usage(), counters: each.counters() }]),
  );
  return [...membersOf].map(([{ index, job }, members]) => {
    const window = measured.figuresOf(index).ios > 0 ? measured : whole;
    const figures = window.figuresOf(index);
    const { usage, counters } = readings.get(window)!;
    const holdsBack =
      members.every((clone) => isPaced(clone.job)) &&
      figures.meanInFlight < FULL_QUEUE * depthOf(members);
    return {
      ...figures,
      ...usage,
      index,
      name: job.name,
      ...(job.latencyTarget && { latencyDepth: members[0]!.job.iodepth }),
      measuredNs: window.elapsedNs,
      phaseIos: window.ios,
      counters,
      bottleneck: bottleneckOf(usage.utilisation, counters, holdsBack),
    };
  });
}
