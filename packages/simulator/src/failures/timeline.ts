import { NS_PER_MS, NS_PER_S, type Task } from "@nvmeof/wire";
import { mergeBins, percentileOf } from "@nvmeof/workload";
import type { Group } from "../measure/groups.js";
import type { Load } from "../measure/meter.js";
import type { Observer } from "../measure/census.js";
import { Window } from "../measure/window.js";
import type { RunningPhase } from "../running-phase.js";
import type { SharedModel } from "../shared-model.js";
import type { Waits } from "./waits.js";

/** A window has a few I/Os for each that can be in flight, and enough for a 99th percentile if they are small. */
const IOS_PER_SLOT = 2;
const WINDOW_IOS = 2000;
const WINDOW_BYTES = 64 * 2 ** 20;
/** A window is cut short after this long, or after this share of the time since anything changed. */
const LONGEST_WINDOW_NS = 250 * NS_PER_MS;
const LONGEST_WINDOW_SHARE = 1 / 20;
/** Two windows agree if their rates lie within this share of the rate before the first event. */
const AGREEMENT = 0.05;
/** Skipped time is shown in windows of this length, or in this many longer ones. */
const SKIPPED_WINDOW_NS = 250 * NS_PER_MS;
const MAX_SKIPPED_WINDOWS = 80;

export interface Moment {
  /** The window's start, from that of the jobs. */
  readonly atNs: number;
  readonly iops: number;
  readonly p99Ns: number;
  /** It was not simulated, and repeats the last window that was. */
  readonly isSkipped: boolean;
}

/** Runs the jobs in short windows, or lets time pass without them, and keeps each group's figures. */
export class Timeline {
  readonly startNs: number;
  /** By group. */
  readonly moments = new Map<number, Moment[]>();
  /** The last window that was simulated, but for a sliver that an event or the jobs' end has cut off. */
  latest: Window;
  /** How long a full window took before the first event, within bounds. */
  usualNs = LONGEST_WINDOW_NS;
  readonly #model: SharedModel;
  readonly #running: RunningPhase;
  readonly #waits: Waits;
  readonly #windowIos: number;
  /** Of the windows since the last `forget`, in I/Os for each nanosecond. */
  #rates: number[] = [];
  #forgottenNs: number;
  /** By group: the longest wait that ended in skipped time, which the next window shows. */
  readonly #unseenNs = new Map<number, number>();

  constructor(
    model: SharedModel,
    running: RunningPhase,
    groups: readonly Group[],
    waits: Waits,
    load: Load,
  ) {
    const bySize = Math.min(WINDOW_BYTES / load.largestIoBytes, WINDOW_IOS);
    this.#model = model;
    this.#running = running;
    this.#waits = waits;
    this.#windowIos = Math.max(IOS_PER_SLOT * load.depth, bySize);
    this.startNs = this.#forgottenNs = model.world.nowNs();
    this.latest = new Window(model.world);
    for (const { index } of groups) this.moments.set(index, []);
  }

  /** Whether `latest` is from after the last change, and is no sliver. */
  get isFresh(): boolean {
    return this.#rates.length > 1;
  }

  /** Whether the last window can stand for the time after it. */
  get isLevel(): boolean {
    const [before, last] = this.#rates.slice(-2);
    if (last === undefined) return false;
    return (
      this.#rates.length > 4 ||
      Math.abs(last - before!) <= (AGREEMENT * this.#windowIos) / this.usualNs
    );
  }

  /** Something has changed, so the windows so far say nothing of the next. */
  forget(): void {
    this.#rates = [];
    this.#forgottenNs = this.#model.world.nowNs();
  }

  /** Simulates one window. It ends early at `untilNs`, when `isEnough`, or after `budget` steps. */
  *runWindow(untilNs: number, budget: number, isEnough = (): boolean => false): Task<void> {
    const { world, census } = this.#model;
    const waits = this.#waits;
    const window = new Window(world);
    const startNs = world.nowNs();
    const lastEnd = waits.ends + this.#windowIos;
    let isOver = false;
    const usualNs = Math.min(4 * this.usualNs, LONGEST_WINDOW_NS);
    const longestNs = Math.max(usualNs, LONGEST_WINDOW_SHARE * (startNs - this.#forgottenNs));
    const lengthNs = Math.min(longestNs, untilNs - startNs);
    const timer = world.after(lengthNs, () => (isOver = true));
    census.observers.add(window);
    yield* this.#running.runFor(budget, () => isOver || waits.ends >= lastEnd || isEnough());
    census.observers.delete(window);
    timer.cancel();
    if (window.elapsedNs === 0) return;
    const isSliver =
      (world.nowNs() >= untilNs || this.#running.hasEnded) && window.elapsedNs < this.usualNs / 2;
    if (!isSliver || this.#rates.length === 0) this.latest = window;
    this.#rates.push(window.ios / window.elapsedNs);
    for (const [group, moments] of this.moments) {
      const { ios, directions } = window.figuresOf(group);
      const bins = directions.map(({ latNs }) => latNs.bins).reduce(mergeBins, []);
      const p99Ns = Math.max(percentileOf(bins, 99), this.#unseenNs.get(group) ?? 0);
      const iops = (ios * NS_PER_S) / window.elapsedNs;
      moments.push({ atNs: startNs - this.startNs, iops, p99Ns, isSkipped: false });
    }
    this.#unseenNs.clear();
  }

  /** Takes the pace of `window` as the usual one. */
  setUsual({ ios, elapsedNs }: Window): void {
    if (ios > 0) this.usualNs = Math.min((this.#windowIos * elapsedNs) / ios, LONGEST_WINDOW_NS);
  }

  /** Stops the jobs while `wait` lasts. What they have in flight goes on. */
  *skip(wait: Task<void>, isStalled: boolean): Task<void> {
    const { world, census } = this.#model;
    const startNs = world.nowNs();
    const unseenNs = this.#unseenNs;
    const before = startNs - this.latest.elapsedNs;
    const observer: Observer = {
      record(_direction, _bytes, { source: { group }, startNs: begunNs }) {
        if (begunNs >= before) return;
        unseenNs.set(group, Math.max(unseenNs.get(group) ?? 0, world.nowNs() - begunNs));
      },
    };
    census.observers.add(observer);
    world.jobClock.stop();
    yield* wait;
    world.jobClock.resume(isStalled);
    census.observers.delete(observer);
    this.forget();

    const durationNs = world.nowNs() - startNs;
    const count = Math.min(Math.ceil(durationNs / SKIPPED_WINDOW_NS), MAX_SKIPPED_WINDOWS);
    for (const moments of this.moments.values()) {
      const last = moments.at(-1)!;
      for (let index = 0; index < count; index++) {
        const atNs = startNs + (index * durationNs) / count - this.startNs;
        moments.push({ ...last, atNs, isSkipped: true });
      }
    }
  }
}
