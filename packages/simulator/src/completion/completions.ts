/** When the jobs of a fixed size end, though they may be far too long to simulate. */

import type { Task } from "@nvmeof/wire";
import type { Clone, Direction, Job } from "@nvmeof/workload";
import type { Group } from "../measure/groups.js";
import type { Journey } from "../measure/journey.js";
import type { Observer } from "../measure/census.js";
import type { RunningPhase } from "../running-phase.js";
import type { SharedModel } from "../shared-model.js";
import { depthOf, verifies } from "../simulation.js";
import { type Look, Paces } from "./paces.js";

/** Each skip passes over the time until this share of the clones have ended. */
const SHARE_PER_SKIP = 1 / 3;
const MAX_SKIPS = 8;
const LEAST_TIMINGS = 3;
/** Clones whose times left differ by less than this factor end together: a pace is only an estimate. */
const SAME_END = 1.1;
/** Between two skips the paces are timed anew, after a warm-up, over so many I/Os for each in flight. */
const ROUNDS = { warmUp: 2, timed: 12 };
const LEAST_IOS_IN_ROUND = 32;
/** A clone leaves out the last of its size if that is too little for an I/O. */
const NEARLY_ALL = 0.98;

export const hasFixedSize = (job: Job): boolean =>
  !job.timeBased && Boolean(job.size ?? job.ioSize ?? (job.fileBytes || job.ioLimit));

/** A job that thinks only now and then may not have done so while it was timed. A log may do anything. */
const hasEvenPace = ({ thinkNs, thinkAfterIos, thinkAfterNs, replay }: Job): boolean =>
  !replay && (thinkNs === 0 || (thinkAfterIos <= 1 && thinkAfterNs === 0));

/** One clone's progress. Its times are the phase's own, which count what was skipped. */
interface Account {
  readonly clone: Clone;
  readonly isSized: boolean;
  /** The shares of its size that it has been simulated doing, and that were skipped. */
  done: number;
  skipped: number;
  startNs: number | undefined;
  endNs: number | undefined;
  /** Another job's end has stopped it short of its size. */
  isCalledOff?: boolean;
  /** If it was stopped during a pause: the origin then, as an I/O of its own may still be stuck. */
  pausedOriginNs?: number;
}

/** How far time can be skipped before the load changes, and the clones that end together then. */
interface Turn {
  readonly afterNs: number;
  readonly together: readonly Forecast[];
}

interface Forecast {
  readonly account: Account;
  readonly pace: number;
  readonly leftNs: number;
}

/**
 * As clones end, those that are left get more of the hardware. So it skips at the present paces until
 * some have ended, stops those, times the rest again, and so on.
 */
export class Completions implements Observer {
  /** If not, only the ends that are simulated are known. Where data is kept, none may be brought forward. */
  readonly mayEstimate: boolean;
  readonly #mayCallOff: boolean;
  readonly #model: SharedModel;
  readonly #running: RunningPhase;
  readonly #groups: readonly Group[];
  readonly #accounts = new Map<Clone, Account>();
  /** The world's time at which the phase would have started, had nothing been skipped. */
  #originNs: number;
  #paces: Paces | undefined;

  constructor(model: SharedModel, running: RunningPhase, groups: readonly Group[]) {
    this.#model = model;
    this.#running = running;
    this.#groups = groups.filter(({ clones }) => clones.some(({ job }) => hasFixedSize(job)));
    this.#originNs = model.world.nowNs();
    this.mayEstimate =
      !verifies(model.simulation) &&
      groups.every(({ clones }) => clones.every(({ job }) => hasEvenPace(job)));
    this.#mayCallOff = groups.some(({ clones }) => clones.some(({ job }) => job.exitAll));
    if (this.#groups.length === 0) return;
    for (const clone of groups.flatMap(({ clones }) => clones)) {
      const times = { startNs: clone.job.waitFor === undefined ? 0 : undefined, endNs: undefined };
      this.#accounts.set(clone, {
        clone,
        isSized: hasFixedSize(clone.job),
        done: 0,
        skipped: 0,
        ...times,
      });
    }
    model.census.observers.add(this);
  }

  get isWanted(): boolean {
    return this.#accounts.size > 0;
  }

  record(_direction: Direction, _bytes: number, { source }: Journey): void {
    if (this.#accounts.get(source.clone)?.isSized) this.#paces?.countIo();
  }

  /** The paces are those from now on. */
  startTiming(): void {
    if (this.isWanted) this.#paces = new Paces(() => this.#look(), this.#iosInRound());
  }

  /** Books time that is not simulated, in which each clone keeps its pace. */
  skip(durationNs: number, forecasts = this.#forecasts()): void {
    for (const { account, pace, leftNs } of forecasts) {
      if (leftNs <= durationNs) account.endNs = this.#nowNs() + leftNs;
      else account.skipped += pace * durationNs;
    }
    this.#originNs -= durationNs;
  }

  /**
   * For time that passes in the world while the jobs stand still. It may last for `mostNs`, and `book`
   * then credits each clone with its work, and stops those that have ended.
   */
  planPause(): { mostNs: number; book(durationNs: number): void } {
    const forecasts = this.#forecasts();
    const { afterNs, together } = this.#nextTurn(forecasts, false);
    const book = (durationNs: number): void => {
      this.#originNs += durationNs;
      this.#pass(forecasts, {
        afterNs: durationNs,
        together: durationNs + 1 >= afterNs ? together : [],
      });
      for (const { account } of forecasts) {
        if (account.endNs !== undefined) account.pausedOriginNs = this.#originNs;
      }
      this.#stopEnded();
    };
    return { mostNs: afterNs, book };
  }

  /** By group: when its last clone of a fixed size ends. The new timings share `budget` steps. */
  *find(budget: number): Task<Map<number, number>> {
    const isOpen = (): boolean => this.#unfinished().some(({ isSized }) => isSized);
    const { world } = this.#model;
    const limit = world.steps + budget;
    for (let skips = 0, isLast = !this.mayEstimate; isOpen() && !isLast; skips++) {
      if (skips > 0) yield* this.#timeAgain(budget / LEAST_TIMINGS);
      isLast = skips === MAX_SKIPS || world.steps >= limit;
      const forecasts = this.#forecasts();
      const turn = this.#nextTurn(forecasts, isLast);
      if (turn.afterNs < Infinity) this.#pass(forecasts, turn);
    }
    const ends = this.#groups.map(({ index, clones }): [number, number] => {
      const sized = clones.filter(({ job }) => hasFixedSize(job));
      return [index, sized.reduce((last, clone) => Math.max(last, this.#completionOf(clone)), 0)];
    });
    return new Map(ends.filter(([, endNs]) => endNs < Infinity));
  }

  /** A clone that its runtime cuts short never completes. */
  #completionOf(clone: Clone): number {
    const account = this.#accounts.get(clone);
    if (account?.endNs === undefined) return Infinity;
    const { begun, ended, lastEndNs } = this.#model.census.sources.get(clone)!;
    const { endNs, pausedOriginNs } = account;
    if (!isInTime(account, endNs) || account.isCalledOff) return Infinity;
    if (pausedOriginNs === undefined) return endNs;
    return begun === ended ? Math.max(endNs, lastEndNs - pausedOriginNs) : Infinity;
  }

  #pass(forecasts: Forecast[], { afterNs, together }: Turn): void {
    this.skip(afterNs, forecasts);
    for (const { account } of together) account.endNs ??= this.#nowNs();
  }

  #stopEnded(): void {
    this.#running.expire((clone) =>
      this.#accounts.get(clone)?.endNs === undefined ? Infinity : 0,
    );
  }

  #nextTurn(given: readonly Forecast[], isLast: boolean): Turn {
    const forecasts = given.toSorted((a, b) => a.leftNs - b.leftNs || 0);
    const sized = forecasts.filter(({ account, leftNs }) => account.isSized && leftNs < Infinity);
    const cut = sized.at(isLast ? -1 : Math.ceil(sized.length * SHARE_PER_SKIP) - 1);
    if (!cut) return { afterNs: Infinity, together: [] };
    // The load changes where another job ends, too.
    const other = forecasts.find(({ account }) => !account.isSized);
    if (!isLast && other && other.leftNs * SAME_END < cut.leftNs) {
      return { afterNs: other.leftNs * SAME_END, together: [] };
    }
    const isNear = ({ account, leftNs }: Forecast): boolean =>
      leftNs >= cut.leftNs / SAME_END &&
      leftNs <= cut.leftNs * SAME_END &&
      isInTime(account, this.#nowNs() + leftNs);
    const together = sized.filter(isNear);
    // What one of them leaves of the hardware the others take, so they end when their sum would.
    const sharedNs = together.length / together.reduce((sum, { leftNs }) => sum + 1 / leftNs, 0);
    return { afterNs: together.length > 0 ? sharedNs : cut.leftNs, together };
  }

  *#timeAgain(budget: number): Task<void> {
    const running = this.#running;
    const iosInRound = this.#iosInRound();
    this.#stopEnded();
    for (const rounds of [ROUNDS.warmUp, ROUNDS.timed]) {
      this.startTiming();
      const paces = this.#paces!;
      yield* running.runFor(
        (budget * rounds) / (ROUNDS.warmUp + ROUNDS.timed),
        () => paces.ios >= rounds * iosInRound,
      );
    }
  }

  #iosInRound(): number {
    const sized = this.#unfinished().flatMap(({ clone, isSized }) => (isSized ? clone : []));
    return Math.max(depthOf(sized), LEAST_IOS_IN_ROUND);
  }

  #nowNs(): number {
    return this.#model.world.nowNs() - this.#originNs;
  }

  #look(): Look {
    const shares = this.#running
      .headway()
      .map(({ clone, shareDone }) => [clone, this.#completedOf(clone, shareDone)] as const);
    return { atNs: this.#model.world.nowNs(), shares: new Map(shares) };
  }

  /** Of the share that a clone has issued, what is still in flight is not yet done. */
  #completedOf(clone: Clone, issued: number): number {
    const { begun, ended } = this.#model.census.sources.get(clone)!;
    return (issued * ended) / (begun || 1);
  }

  /** Brings the accounts up to date, and gives those of the clones that are still at work. */
  #unfinished(): Account[] {
    if (!this.isWanted) return [];
    const { sources } = this.#model.census;
    return this.#running.headway().flatMap(({ clone, shareDone, hasEnded }) => {
      const account = this.#accounts.get(clone);
      if (!account || account.endNs !== undefined) return [];
      const { waitFor } = clone.job;
      account.done = this.#completedOf(clone, shareDone);
      if (waitFor === undefined || this.#running.hasFinished(waitFor))
        account.startNs ??= this.#nowNs();
      if (!hasEnded) return account;
      account.endNs = Math.max(sources.get(clone)!.lastEndNs - this.#originNs, 0);
      account.isCalledOff = this.#mayCallOff && account.done + account.skipped < NEARLY_ALL;
      return [];
    });
  }

  #forecasts(): Forecast[] {
    const accounts = this.#unfinished();
    const paces = this.#paces?.of(accounts.map(({ clone }) => clone));
    return accounts.map((account) => {
      const pace = Math.max(paces?.get(account.clone) ?? 0, 0);
      const share = 1 - account.done - account.skipped;
      const leftNs = Math.min(share > 0 ? share / pace : 0, deadlineNsOf(account) - this.#nowNs());
      return { account, pace, leftNs: Math.max(leftNs, 0) };
    });
  }
}

/** Whether an end comes before the clone's runtime is up, by more than rounding. */
const isInTime = (account: Account, endNs: number): boolean => endNs + 1 < deadlineNsOf(account);

function deadlineNsOf({ clone, startNs = Infinity }: Account): number {
  return startNs + (clone.job.runtimeNs || Infinity);
}
