import { NS_PER_MS, type Task } from "@nvmeof/wire";
import type { Completions } from "../completion/completions.js";
import type { RunningPhase } from "../running-phase.js";
import type { World } from "../world.js";
import type { PathWatch } from "./path-watch.js";
import type { Timeline } from "./timeline.js";
import type { Waits } from "./waits.js";

/** While time is skipped, changes are looked for this often, or every hundredth of the time so far. */
const LOOK_NS = 10 * NS_PER_MS;
/** A slow job is simulated for this many I/Os before any skip, so that it has tried every path. */
const LEAST_IOS = 200;
const TIMED_WINDOWS = 4;
/** The most steps that passing time may take, in budgets of one measurement. */
const MOST_BUDGETS = 10;
/** The steps for which a job with a size is simulated in full, in case it is short. */
const EXACT_BUDGETS = 1 / 4;

export interface Watchers {
  readonly world: World;
  readonly running: RunningPhase;
  readonly timeline: Timeline;
  readonly waits: Waits;
  readonly paths: PathWatch;
  readonly completions: Completions;
  /** The steps of the simulation that one measurement may take. */
  readonly budget: number;
}

/** Lets seconds pass cheaply: it simulates windows while the rate changes, and skips while it is level. */
export class TimeLapse {
  /** When the switches know, or will know, of the last event. No skip goes past that. */
  reroutedNs = 0;
  /** Whether some skipped time stood for I/O, which no window has then counted. */
  hasSkippedWork = false;
  readonly #watchers: Watchers;
  /** Until the world has taken this many steps, the work of a job with a size is not skipped. */
  readonly #exactUntil: number;

  constructor(watchers: Watchers) {
    const { world, completions, budget } = watchers;
    this.#watchers = watchers;
    const exactUntil = completions.mayEstimate ? world.steps + EXACT_BUDGETS * budget : Infinity;
    this.#exactUntil = completions.isWanted ? exactUntil : 0;
  }

  /** Goes on until `endNs`, or until `isDone`. Gives whether it was the latter. */
  *pass(endNs: number, isDone: () => boolean): Task<boolean> {
    const { world, running, timeline, waits, paths, completions, budget } = this.#watchers;
    const startNs = world.nowNs();
    const limit = world.steps + MOST_BUDGETS * budget;
    const endsBefore = waits.ends;
    const isOpen = (): boolean => !running.hasEnded && world.nowNs() < endNs && world.steps < limit;
    // The next event must find I/Os in flight.
    const lastSkipNs = endNs - 3 * timeline.usualNs;
    for (let skips = 0; isOpen();) {
      waits.watchedBeforeNs = world.nowNs();
      yield* timeline.runWindow(endNs, budget);
      // A job with a rate would make up for a stall, and hide the state that the run comes to.
      running.dropArrears();
      if (paths.look()) timeline.forget();
      if (isDone()) return true;
      if (!isOpen()) break;

      const isStalled = timeline.latest.ios === 0 && waits.inFlight.size > 0;
      const hasShownEnough =
        waits.ends - endsBefore >= LEAST_IOS && world.steps >= this.#exactUntil;
      const maySkip = (isStalled || hasShownEnough) && timeline.isLevel;
      if (!maySkip || world.nowNs() >= lastSkipNs) continue;
      if (isStalled) {
        yield* timeline.skip(this.#awaitChange(startNs, lastSkipNs, 0, isDone), true);
        running.dropArrears();
        continue;
      }
      if (completions.isWanted && !(yield* this.#timePaces(lastSkipNs))) continue;
      const pause = completions.planPause();
      const pausedNs = world.nowNs();
      const untilNs = Math.min(lastSkipNs, pausedNs + pause.mostNs);
      // Where changes keep coming, the windows grow further apart, so that their number is bounded.
      const leastNs = LOOK_NS * 2 ** (skips++ / 4);
      yield* timeline.skip(this.#awaitChange(startNs, untilNs, leastNs, isDone), false);
      pause.book(world.nowNs() - pausedNs);
      this.hasSkippedWork = true;
    }
    return false;
  }

  /** Times the clones, to credit them with skipped work. Gives whether their paces have held. */
  *#timePaces(endNs: number): Task<boolean> {
    const { world, running, timeline, paths, completions, budget } = this.#watchers;
    completions.startTiming();
    for (let windows = 0; windows < TIMED_WINDOWS; windows++) {
      if (running.hasEnded || world.nowNs() >= endNs) return false;
      yield* timeline.runWindow(endNs, budget);
    }
    if (paths.look()) timeline.forget();
    return timeline.isLevel && !running.hasEnded && world.nowNs() < endNs;
  }

  /** Ends when a path or the routes change, or an I/O ends that was stuck; but not before `leastNs`. */
  *#awaitChange(
    sinceNs: number,
    endNs: number,
    leastNs: number,
    isDone: () => boolean,
  ): Task<void> {
    const { world, waits, paths } = this.#watchers;
    const { watchedEnds } = waits;
    const isFreed = (): boolean => waits.watchedEnds > watchedEnds;
    const untilNs = this.reroutedNs > world.nowNs() ? Math.min(this.reroutedNs, endNs) : endNs;
    const earliestNs = world.nowNs() + leastNs;
    let hasChanged = false;
    while (world.nowNs() < untilNs && !(hasChanged && world.nowNs() >= earliestNs)) {
      const stepNs = Math.min(
        Math.max(LOOK_NS, (world.nowNs() - sinceNs) / 100),
        untilNs - world.nowNs(),
      );
      yield* world.sleep(Math.max(stepNs, 1), () => leastNs === 0 && isFreed());
      if (paths.look() || isFreed() || isDone()) hasChanged = true;
    }
  }
}
