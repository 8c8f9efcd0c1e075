/** Takes running jobs through a scenario's events, one stage after another. */

import { NS_PER_S, type Task } from "@nvmeof/wire";
import type { Deployment } from "../deployment.js";
import { type Group, type MeasuredGroup, measuredGroups } from "../measure/groups.js";
import { type Load, Meter } from "../measure/meter.js";
import { Window } from "../measure/window.js";
import type { Network } from "../network/network.js";
import type { PlannedEvent } from "../topology/events.js";
import { PathWatch } from "./path-watch.js";
import { TimeLapse, type Watchers } from "./time-lapse.js";
import { type Moment, Timeline } from "./timeline.js";

/** A stage that has not come to rest after this long never will. */
const LONGEST_STAGE_NS = 3600 * NS_PER_S;
/**
 * An I/O has been held up by an event if it took this many times the longest at rest, and longer still
 * than a core's chance pause would explain.
 */
const DELAYED = 2;
/** A later stage is measured for this share of the budget, or for a little longer than the first took. */
const STAGE_BUDGET_SHARE = 1 / 4;

export interface StageOutcome {
  /** `start`, or an event such as `fail fabric-b`. */
  readonly event: string;
  /** From the start of the jobs. */
  readonly atNs: number;
  /** The longest wait of any I/O, and of any read, which is never held back for fear of its first copy. */
  readonly stallNs: number;
  readonly readStallNs: number;
  /** Until no I/O was held up, and all paths that could be were in use. Undefined if that never came. */
  readonly recoveryNs: number | undefined;
  readonly errors: number;
  /** The figures of the state that it came to. */
  readonly settled: MeasuredGroup;
}

/** One group's part in a drill. */
export interface Drilled {
  readonly stages: readonly StageOutcome[];
  readonly timeline: readonly Moment[];
}

/** `waits` must have followed the jobs from their first I/O. */
interface Setting extends Omit<Watchers, "world" | "timeline" | "paths"> {
  readonly deployment: Deployment;
  readonly groups: readonly Group[];
  readonly load: Load;
  /** More than `budget` where much is in flight, or the number of I/Os to measure is given. */
  readonly measuringBudget: number;
}

/** By group, and the window that they were read from. */
interface Settled {
  readonly figures: Map<number, MeasuredGroup>;
  readonly window: Window;
}

/** Brings back whatever has failed, and lets the hosts reconnect, so that a phase starts as the first did. */
export function* repair(deployment: Deployment): Task<void> {
  const { world, testbed } = deployment.model;
  const { network } = testbed.crossing!;
  const paths = new PathWatch(world, deployment.hosts, network);
  const limitNs = world.nowNs() + LONGEST_STAGE_NS;
  network.setFailed(new Set());
  world.start(deployment.targets.setFailed(new Set()));
  do yield* world.sleep(network.rerouteNs + NS_PER_S, () => false);
  while (!paths.hostsHaveCaughtUp && world.nowNs() < limitNs);
}

export class Drill {
  readonly #setting: Setting & Watchers;
  readonly #network: Network;
  readonly #lapse: TimeLapse;
  readonly #stages = new Map<number, StageOutcome[]>();
  /** By group: the longest wait while it was last at rest. */
  readonly #restingNs = new Map<number, number>();

  constructor(setting: Setting) {
    const { deployment, running, groups, waits, load } = setting;
    const { world, testbed } = deployment.model;
    this.#network = testbed.crossing!.network;
    const paths = new PathWatch(world, deployment.hosts, this.#network);
    const timeline = new Timeline(deployment.model, running, groups, waits, load);
    this.#setting = { ...setting, world, paths, timeline };
    this.#lapse = new TimeLapse(this.#setting);
    for (const { index } of groups) this.#stages.set(index, []);
  }

  /**
   * Gives the figures of the first stage that has any I/O. If jobs of a size end well within the
   * stages, and none of their work was skipped, it gives those of the whole run.
   */
  *run(events: readonly PlannedEvent[]): Task<Map<number, MeasuredGroup>> {
    const {
      deployment,
      world,
      running,
      groups,
      timeline,
      completions,
      measuringBudget: budget,
    } = this.#setting;
    const { observers } = deployment.model.census;
    const endNsOf = (next?: PlannedEvent): number => timeline.startNs + (next?.atNs ?? Infinity);
    const whole = new Window(world);
    const stepsBefore = world.steps;
    observers.add(whole);
    const first = yield* this.#measure(endNsOf(events[0]), budget);
    const wasCut = world.nowNs() >= endNsOf(events[0]);
    const ownBudget = Math.max(STAGE_BUDGET_SHARE * budget, 1.2 * (world.steps - stepsBefore));
    const laterBudget = wasCut ? budget : Math.min(ownBudget, budget);
    timeline.setUsual(first.window);
    yield* this.#waitUntil(endNsOf(events[0]));
    this.#book({ event: "start", startNs: timeline.startNs, returnedNs: 0, isAtRest: true }, first);

    for (const [index, event] of events.entries()) {
      if (running.hasEnded) break;
      const next = events[index + 1];
      yield* this.#runStage(
        event,
        endNsOf(next),
        next !== undefined && next.atNs === undefined,
        laterBudget,
      );
    }
    observers.delete(whole);
    const stages = [...this.#stages.values()];
    const hasErrors = stages.flat().some(({ errors }) => errors > 0);
    if (running.hasEnded && completions.isWanted && !this.#lapse.hasSkippedWork && !hasErrors) {
      return measuredGroups(
        deployment.model,
        groups,
        { best: whole, whole, steady: new Set() },
        "job",
      );
    }
    const firstOf = (own: StageOutcome[]): StageOutcome =>
      own.find(({ settled }) => settled.ios > 0) ?? own[0]!;
    return new Map([...this.#stages].map(([index, own]) => [index, firstOf(own).settled]));
  }

  results(): Map<number, Drilled> {
    const { moments } = this.#setting.timeline;
    const entries = [...this.#stages].map(([index, stages]): [number, Drilled] => [
      index,
      { stages, timeline: moments.get(index)! },
    ]);
    return new Map(entries);
  }

  /** The stage lasts until `endNs`. With `isAwaited`, the next event comes as soon as it has settled. */
  *#runStage(event: PlannedEvent, endNs: number, isAwaited: boolean, budget: number): Task<void> {
    const { deployment, world, timeline, waits, paths } = this.#setting;
    const startNs = world.nowNs();
    const { observers } = deployment.model.census;
    const stage = new Window(world);
    observers.add(stage);
    waits.clear();
    timeline.forget();
    const changesRoutes = this.#network.setFailed(event.failed);
    world.start(deployment.targets.setFailed(event.failed));
    const reroutedNs = (this.#lapse.reroutedNs = startNs + this.#network.rerouteNs);

    const patienceNs = Math.min(endNs, startNs + LONGEST_STAGE_NS);
    const isAtRest = yield* this.#lapse.pass(patienceNs, () => this.#isAtRest(isAwaited));
    const isStopped = !isAtRest || paths.stranded().size === deployment.hosts.length;
    const measured = isStopped ? undefined : yield* this.#measure(endNs, budget);
    const settled = measured?.isWarm ? measured : this.#glance(stage);
    observers.delete(stage);
    yield* this.#waitUntil(endNs);
    const returnedNs = event.isFailure
      ? 0
      : Math.max(changesRoutes ? reroutedNs : 0, paths.returnedNs);
    this.#book({ event: event.text, startNs, returnedNs, isAtRest }, settled);
  }

  /**
   * Whether the hosts know what has happened, and no I/O from before that is left. A host with no path
   * is `excused` where the next event, which may bring one back, waits for this.
   */
  #isAtRest(isExcused: boolean): boolean {
    const { world, paths, waits } = this.#setting;
    const { reroutedNs } = this.#lapse;
    if (world.nowNs() < reroutedNs || !paths.hostsHaveCaughtUp) return false;
    const excused = isExcused ? paths.stranded() : undefined;
    for (const { startNs, source } of waits.inFlight) {
      if (!excused?.has(source.host)) return startNs >= Math.max(reroutedNs, paths.changedNs);
    }
    return true;
  }

  *#waitUntil(endNs: number): Task<void> {
    if (endNs < Infinity) yield* this.#lapse.pass(endNs, () => false);
  }

  /** For a stage with no measurement: its last window, or else the whole of it. */
  #glance(stage: Window): Settled {
    const { deployment, world, groups, running, timeline, completions, paths } = this.#setting;
    // I/Os that were all but done when the event came say nothing of a stage that then stood still.
    const isTelling = timeline.isFresh || timeline.latest.ios === 0;
    const window = isTelling && !running.hasEnded ? timeline.latest : stage;
    // The paces that were timed before are no longer those of the jobs.
    completions.startTiming();
    const figuresIn = (best: Window): Settled["figures"] => {
      const seen = { best, whole: best, steady: new Set<number>() };
      return measuredGroups(deployment.model, groups, seen, running.hasEnded ? "job" : "event");
    };
    const [figures, nothing] = [figuresIn(window), figuresIn(new Window(world))];
    // A group that is left with no path has come to a stop, whatever it finished as the stage began.
    const stranded = paths.stranded();
    for (const { index, hosts } of groups)
      if (hosts.every((host) => stranded.has(host.index))) figures.set(index, nothing.get(index)!);
    return { figures, window };
  }

  *#measure(endNs: number, budget: number): Task<Settled & { isWarm: boolean }> {
    const { deployment, world, running, groups, timeline, completions, load } = this.#setting;
    const { census } = deployment.model;
    const meter = new Meter(deployment.model, groups, load, budget);
    census.observers.add(meter);
    completions.startTiming();
    while (!meter.ending && !running.hasEnded && world.nowNs() < endNs) {
      yield* timeline.runWindow(endNs, Infinity, () => meter.hasEnough());
    }
    census.observers.delete(meter);
    const endedBy = running.hasEnded ? "job" : (meter.ending ?? "event");
    return {
      figures: measuredGroups(deployment.model, groups, meter, endedBy),
      window: meter.best,
      isWarm: meter.isWarm,
    };
  }

  /** `returnedNs` is when the last thing that the event brought back was in use again. */
  #book(
    stage: { event: string; startNs: number; returnedNs: number; isAtRest: boolean },
    { figures, window }: Settled,
  ): void {
    const { world, groups, running, timeline, waits, paths } = this.#setting;
    const { event, startNs, returnedNs } = stage;
    const pauseNs = Math.max(
      ...Object.values(world.profiles.stacks).map((stack) => stack.longestPauseNs),
    );
    const stranded = paths.stranded();
    for (const { index, hosts } of groups) {
      const isAtRest = stage.isAtRest && !hosts.some((host) => stranded.has(host.index));
      const longestNs = isAtRest
        ? Math.max(...hosts.map((host) => window.tallyOf(index, host.index)?.maxNs ?? 0))
        : 0;
      const delayedNs = DELAYED * Math.max(longestNs, this.#restingNs.get(index) ?? 0) + pauseNs;
      const recoveredNs = Math.max(waits.lastEndNsBeyond(index, delayedNs), returnedNs, startNs);
      const errors = waits.errorsOf(index);
      const hasRecovered = (isAtRest || running.hasEnded) && errors === 0;
      if (isAtRest) this.#restingNs.set(index, longestNs);
      this.#stages.get(index)!.push({
        ...{ event, atNs: startNs - timeline.startNs, errors, settled: figures.get(index)! },
        ...waits.longestOf(index),
        recoveryNs: event === "start" ? 0 : hasRecovered ? recoveredNs - startNs : undefined,
      });
    }
  }
}
