/** When the jobs of a fixed size end, though they may be far too long to simulate. */

import type { Task } from "@nvmeof/wire";
import type { Clone, Job } from "@nvmeof/workload";
import type { Group } from "./measure/groups.js";
import type { RunningPhase } from "./running-phase.js";
import type { SharedModel } from "./shared-model.js";
import { depthOf } from "./simulation.js";

/** Each step passes over the time until this share of the clones have ended. */
const SHARE_PER_STEP = 1 / 3;
const MAX_STEPS = 8;
/** Clones whose times left differ by less than this factor end together: a pace is only an estimate. */
const SAME_END = 1.15;
/** Between two steps the paces are timed anew, after a warm-up, over so many I/Os for each in flight. */
const ROUNDS = { warmUp: 2, timed: 8 };
const LEAST_IOS_IN_ROUND = 32;

export const hasFixedSize = (job: Job): boolean =>
  !job.timeBased && Boolean(job.size ?? job.ioSize ?? (job.fileBytes || job.ioLimit));

/** One clone's progress, in shares of its size. */
interface Account {
  readonly clone: Clone;
  /** What it has been simulated doing, now and when its timing began, and what was skipped. */
  done: number;
  doneBefore: number;
  skipped: number;
  /** In the phase's own time, which counts what was skipped. */
  startNs: number | undefined;
  endNs: number | undefined;
}

/**
 * As clones end, those that are left get more of the hardware. So it skips at the present paces until
 * some have ended, stops those, times the rest again, and so on.
 */
export class Completions {
  readonly #model: SharedModel;
  readonly #running: RunningPhase;
  readonly #groups: readonly Group[];
  readonly #accounts = new Map<Clone, Account>();
  /** The world's time at which the phase would have started, had nothing been skipped. */
  #originNs: number;
  #timedFromNs: number;

  constructor(model: SharedModel, running: RunningPhase, groups: readonly Group[]) {
    this.#model = model;
    this.#running = running;
    this.#groups = groups.filter(({ clones }) => clones.some(({ job }) => hasFixedSize(job)));
    this.#originNs = this.#timedFromNs = model.world.nowNs();
    for (const clone of this.#groups.length > 0 ? groups.flatMap(({ clones }) => clones) : []) {
      const startNs = clone.job.waitFor === undefined ? 0 : undefined;
      this.#accounts.set(clone, {
        clone,
        done: 0,
        doneBefore: 0,
        skipped: 0,
        startNs,
        endNs: undefined,
      });
    }
  }

  get isWanted(): boolean {
    return this.#accounts.size > 0;
  }

  /** The paces are those from now on. */
  startTiming(): void {
    for (const account of this.#unfinished()) account.doneBefore = account.done;
    this.#timedFromNs = this.#model.world.nowNs();
  }

  /** Books time that is not simulated, in which each clone keeps its pace. */
  skip(durationNs: number): void {
    for (const account of this.#unfinished()) {
      const leftNs = this.#timeLeftNs(account);
      if (leftNs <= durationNs) account.endNs = this.#nowNs() + leftNs;
      else account.skipped += this.#paceOf(account) * durationNs;
    }
    this.#originNs -= durationNs;
  }

  /** Work has been skipped at paces that are not known, so no end that is still to come can be told. */
  giveUp(): void {
    for (const { clone } of this.#unfinished()) this.#accounts.delete(clone);
  }

  /** By group: when its last clone of a fixed size ends. `budget` is in steps of the simulation. */
  *find(budget: number): Task<Map<number, number>> {
    for (let step = 1; budget > 0 && step <= MAX_STEPS; step++) {
      const unfinished = this.#unfinished();
      if (!unfinished.some(({ clone }) => hasFixedSize(clone.job))) break;
      this.#skipToNextEnds(unfinished, step === MAX_STEPS);
      const left = this.#unfinished();
      if (left.some(({ clone }) => hasFixedSize(clone.job))) yield* this.#timeAgain(left, budget);
    }
    this.#unfinished();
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
    const isCut = account.endNs >= this.#deadlineNsOf(account);
    return isCut ? Infinity : account.endNs;
  }

  #skipToNextEnds(unfinished: readonly Account[], isLast: boolean): void {
    const moving = unfinished
      .map((account) => ({ account, leftNs: this.#timeLeftNs(account) }))
      .filter(({ leftNs }) => leftNs < Infinity)
      .sort((a, b) => a.leftNs - b.leftNs);
    const sized = moving.filter(({ account }) => hasFixedSize(account.clone.job));
    const cut = isLast ? sized.at(-1) : sized[Math.ceil(sized.length * SHARE_PER_STEP) - 1];
    if (!cut) return;
    // The load changes wherever a runtime runs out.
    const cutNs = isLast
      ? cut.leftNs
      : Math.min(cut.leftNs, moving.find((each) => !sized.includes(each))?.leftNs ?? Infinity);
    const together = moving.filter(
      ({ leftNs }) => leftNs >= cutNs / SAME_END && leftNs <= cutNs * SAME_END,
    );
    // What one of them leaves of the hardware the others take, so they end when their sum would.
    const stepNs = together.length / together.reduce((sum, { leftNs }) => sum + 1 / leftNs, 0);
    this.skip(stepNs);
    for (const { account } of together) account.endNs ??= this.#nowNs();
  }

  *#timeAgain(left: readonly Account[], budget: number): Task<void> {
    const { traffic } = this.#model;
    const running = this.#running;
    const iosInRound = Math.max(depthOf(left.map(({ clone }) => clone)), LEAST_IOS_IN_ROUND);
    let ios = 0;
    const counter = { record: (): void => void ios++ };
    running.expire((clone) => (this.#accounts.get(clone)?.endNs === undefined ? Infinity : 0));
    traffic.recorders.add(counter);
    yield* running.runFor(budget / MAX_STEPS, () => ios >= ROUNDS.warmUp * iosInRound);
    this.startTiming();
    ios = 0;
    yield* running.runFor(budget / 2, () => ios >= ROUNDS.timed * iosInRound);
    traffic.recorders.delete(counter);
  }

  #nowNs(): number {
    return this.#model.world.nowNs() - this.#originNs;
  }

  /** Brings the accounts up to date, and gives those of the clones that are still at work. */
  #unfinished(): Account[] {
    if (!this.isWanted) return [];
    const { lastEndsNs } = this.#model.traffic;
    return this.#running.headway().flatMap(({ clone, shareDone, hasEnded }) => {
      const account = this.#accounts.get(clone);
      if (!account || account.endNs !== undefined) return [];
      const { waitFor } = clone.job;
      account.done = shareDone;
      if (waitFor === undefined || this.#running.hasFinished(waitFor))
        account.startNs ??= this.#nowNs();
      if (hasEnded) account.endNs = Math.max((lastEndsNs.get(clone) ?? 0) - this.#originNs, 0);
      return hasEnded ? [] : account;
    });
  }

  #paceOf({ done, doneBefore }: Account): number {
    return (done - doneBefore) / (this.#model.world.nowNs() - this.#timedFromNs || 1);
  }

  #deadlineNsOf({ clone, startNs = Infinity }: Account): number {
    return startNs + (clone.job.runtimeNs || Infinity);
  }

  #timeLeftNs(account: Account): number {
    const share = 1 - account.done - account.skipped;
    const bySizeNs = share > 0 ? share / this.#paceOf(account) : 0;
    return Math.max(Math.min(bySizeNs, this.#deadlineNsOf(account) - this.#nowNs()), 0);
  }
}
