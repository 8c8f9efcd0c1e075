/** Takes running jobs through a scenario's events, one stage after another. */

import { NS_PER_MS, NS_PER_S, type Task } from "@nvmeof/wire";
import type { Completions } from "../completion/completions.js";
import type { Deployment } from "../deployment.js";
import { type Group, type MeasuredGroup, measuredGroups } from "../measure/groups.js";
import { endingOf, type Load, Meter } from "../measure/meter.js";
import { Window } from "../measure/window.js";
import type { Network } from "../network/network.js";
import type { RunningPhase } from "../running-phase.js";
import type { PlannedEvent } from "../topology/events.js";
import type { World } from "../world.js";
import { PathWatch } from "./path-watch.js";
import { type Moment, Timeline } from "./timeline.js";
import type { Waits } from "./waits.js";

/** A stage that has not come to rest after this long never will. */
const LONGEST_STAGE_NS = 3600 * NS_PER_S;
/** While time is skipped, changes are looked for this often, or every hundredth of the stage so far. */
const LOOK_NS = 10 * NS_PER_MS;
/** An I/O has been held up by an event if it took this many times the longest at rest. */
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

interface Setting {
  readonly deployment: Deployment;
  readonly running: RunningPhase;
  readonly groups: readonly Group[];
  readonly completions: Completions;
  /** It must have followed the jobs from their first I/O. */
  readonly waits: Waits;
  readonly load: Load;
  /** The steps of the simulation that one measurement may take. */
  readonly budget: number;
}

export class Drill {
  readonly #setting: Setting;
  readonly #world: World;
  readonly #network: Network;
  readonly #waits: Waits;
  readonly #paths: PathWatch;
  readonly #timeline: Timeline;
  readonly #stages = new Map<number, StageOutcome[]>();
  /** By group: the longest wait while the run was last at rest. */
  readonly #restingNs = new Map<number, number>();
  /** When the switches know, or will know, of the last event. */
  #reroutedNs = 0;
  /** Until the world has taken this many steps, the work of a job with a size is not skipped. */
  readonly #exactUntil: number;
  /** The steps of the simulation that the next measurement may take. */
  #budget: number;

  constructor(setting: Setting) {
    const { deployment, running, groups, completions, load, budget } = setting;
    const { world, testbed } = deployment.model;
    this.#setting = setting;
    this.#world = world;
    this.#network = testbed.crossing!.network;
    this.#waits = setting.waits;
    this.#paths = new PathWatch(world, deployment.hosts, this.#network);
    this.#timeline = new Timeline(deployment.model, running, groups, this.#waits, load);
    this.#budget = budget;
    this.#exactUntil = completions.isWanted ? world.events + budget : 0;
    for (const { index } of groups) this.#stages.set(index, []);
  }

  /** Gives the figures from before the first event; or of the whole run, if the jobs end in it. */
  *run(events: readonly PlannedEvent[]): Task<Map<number, MeasuredGroup>> {
    const { deployment, running, groups } = this.#setting;
    const { traffic } = deployment.model;
    const whole = new Window(this.#world);
    traffic.recorders.add(whole);
    const first = yield* this.#runStage(undefined, events[0]);
    for (const [index, event] of events.entries()) {
      if (running.hasEnded) break;
      this.#network.setFailed(event.failed);
      this.#world.start(deployment.targets.setFailed(event.failed));
      this.#reroutedNs = this.#world.nowNs() + this.#network.rerouteNs;
      yield* this.#runStage(event, events[index + 1]);
    }
    traffic.recorders.delete(whole);
    const hasRunItsCourse =
      running.hasEnded && groups.every(({ index }) => whole.figuresOf(index).ios > 0);
    const isSized = this.#setting.completions.isWanted;
    return hasRunItsCourse && isSized
      ? measuredGroups(groups, { best: whole, whole, isSteady: false }, "job")
      : first;
  }

  results(): Map<number, Drilled> {
    const { moments } = this.#timeline;
    return new Map(
      [...this.#stages].map(([index, stages]) => [
        index,
        { stages, timeline: moments.get(index)! },
      ]),
    );
  }

  *#runStage(
    event: PlannedEvent | undefined,
    next: PlannedEvent | undefined,
  ): Task<Map<number, MeasuredGroup>> {
    const { groups, running } = this.#setting;
    const waits = this.#waits;
    const startNs = this.#world.nowNs();
    const endNs = this.#timeline.startNs + (next?.atNs ?? Infinity);
    waits.clear();
    this.#timeline.forget();
    const isAtRest =
      !event || (yield* this.#awaitRest(endNs, next !== undefined && next.atNs === undefined));
    const isWhole = isAtRest && this.#paths.stranded().size === 0;
    const stepsBefore = this.#world.events;
    const [settled, resting] = yield* this.#measure(endNs, isWhole ? "steady" : "briefly");
    if (!event) this.#takeAsUsual(resting, this.#world.events - stepsBefore, settled);
    if (endNs < Infinity) yield* this.#passTime(endNs, () => false);

    for (const { index, hosts } of groups) {
      const longestNs = Math.max(
        ...hosts.map((host) => resting.tallyOf(index, host.index)?.maxNs ?? 0),
      );
      const delayedNs =
        DELAYED * Math.max(isWhole ? longestNs : 0, this.#restingNs.get(index) ?? 0);
      const returnedNs =
        event?.isFailure === false ? Math.max(this.#reroutedNs, this.#paths.returnedNs) : 0;
      const recoveredNs = Math.max(waits.lastEndNsBeyond(index, delayedNs), returnedNs, startNs);
      const errors = waits.errorsOf(index);
      const hasRecovered = (isWhole || running.hasEnded) && errors === 0;
      if (isWhole) this.#restingNs.set(index, longestNs);
      this.#stages.get(index)!.push({
        event: event?.text ?? "start",
        atNs: startNs - this.#timeline.startNs,
        ...waits.longestOf(index),
        recoveryNs: event ? (hasRecovered ? recoveredNs - startNs : undefined) : 0,
        errors,
        settled: settled.get(index)!,
      });
    }
    return settled;
  }

  #takeAsUsual(window: Window, steps: number, settled: ReadonlyMap<number, MeasuredGroup>): void {
    const { budget } = this.#setting;
    const wasCut = [...settled.values()].some(({ endedBy }) => endedBy === "event");
    this.#timeline.setUsual(window);
    if (!wasCut) this.#budget = Math.min(Math.max(STAGE_BUDGET_SHARE * budget, 1.2 * steps), budget);
  }

  /**
   * Goes on until the hosts know what has happened, and no I/O from before that is left. If `isDue`,
   * the next event waits for this, so a host that has no path left is not waited for.
   */
  *#awaitRest(endNs: number, isDue: boolean): Task<boolean> {
    const paths = this.#paths;
    const isAtRest = (): boolean => {
      if (this.#world.nowNs() < this.#reroutedNs || !paths.hostsHaveCaughtUp) return false;
      const excused = isDue ? paths.stranded() : undefined;
      const changedNs = Math.max(this.#reroutedNs, paths.changedNs);
      for (const { startNs, source } of this.#waits.inFlight) {
        if (!excused?.has(source.host)) return startNs >= changedNs;
      }
      return true;
    };
    return yield* this.#passTime(Math.min(endNs, this.#world.nowNs() + LONGEST_STAGE_NS), isAtRest);
  }

  /** Simulates windows while the rate changes, and skips while it is level. Gives whether `isDone` came. */
  *#passTime(endNs: number, isDone: () => boolean): Task<boolean> {
    const { running, completions, budget } = this.#setting;
    const [world, timeline] = [this.#world, this.#timeline];
    const startNs = world.nowNs();
    const limit = world.events + 10 * budget;
    // The next event must find I/Os in flight.
    const lastSkipNs = endNs - 3 * timeline.usualNs;
    for (let skips = 0; !running.hasEnded && world.nowNs() < endNs && world.events < limit;) {
      this.#waits.watchedBeforeNs = world.nowNs();
      yield* timeline.runWindow(endNs, budget);
      // A job with a rate would make up for a stall, and hide the state that the run comes to.
      running.dropArrears();
      if (this.#paths.look()) timeline.forget();
      if (isDone()) return true;
      const isWorking = timeline.latest.ios > 0;
      const maySkip = !timeline.isCheap && (!isWorking || world.events >= this.#exactUntil);
      if (!maySkip || !timeline.isLevel || running.hasEnded || world.nowNs() >= lastSkipNs)
        continue;
      if (isWorking) completions.giveUp();
      // Where changes keep coming, the windows grow further apart, so that their number is bounded.
      yield* timeline.skip(
        this.#awaitChange(startNs, lastSkipNs, LOOK_NS * 2 ** (skips++ / 4), isDone),
      );
    }
    return false;
  }

  /** Ends when a path or the routes change, or an I/O ends that was stuck; but not before `leastNs`. */
  *#awaitChange(
    stageStartNs: number,
    endNs: number,
    leastNs: number,
    isDone: () => boolean,
  ): Task<void> {
    const world = this.#world;
    const { watchedEnds } = this.#waits;
    const untilNs = this.#reroutedNs > world.nowNs() ? Math.min(this.#reroutedNs, endNs) : endNs;
    const earliestNs = world.nowNs() + leastNs;
    let hasChanged = false;
    while (world.nowNs() < untilNs && !(hasChanged && world.nowNs() >= earliestNs)) {
      const stepNs = Math.max(LOOK_NS, (world.nowNs() - stageStartNs) / 100);
      yield* world.sleep(Math.max(Math.min(stepNs, untilNs - world.nowNs()), 1));
      if (this.#paths.look() || this.#waits.watchedEnds > watchedEnds || isDone())
        hasChanged = true;
    }
  }

  /** The state that the run has come to, and the window that it was read from. */
  *#measure(
    endNs: number,
    manner: "steady" | "briefly",
  ): Task<[Map<number, MeasuredGroup>, Window]> {
    const { deployment, running, groups, completions, load } = this.#setting;
    const budget = this.#budget;
    const { world, traffic } = deployment.model;
    const timeline = this.#timeline;
    const meter = new Meter(world, traffic, load);
    const limit = world.events + budget;
    const mayGoOn = (): boolean =>
      !running.hasEnded && world.nowNs() < endNs && world.events < limit;
    if (manner === "briefly" || !mayGoOn()) {
      for (let windows = 0; windows < 2 && mayGoOn(); windows++)
        yield* timeline.runWindow(endNs, budget);
      const { latest } = timeline;
      const endedBy = running.hasEnded ? "job" : "event";
      return [
        measuredGroups(groups, { best: latest, whole: latest, isSteady: false }, endedBy),
        latest,
      ];
    }
    traffic.recorders.add(meter);
    completions.startTiming();
    while (mayGoOn() && !meter.isDone)
      yield* timeline.runWindow(endNs, limit - world.events, () => meter.isDone);
    traffic.recorders.delete(meter);
    const isCut = !meter.isDone && world.nowNs() >= endNs;
    const endedBy = running.hasEnded ? "job" : isCut ? "event" : endingOf(meter, load);
    return [measuredGroups(groups, meter, endedBy), meter.best];
  }
}
