import { type Clock, Random, type Timer } from "@nvmeof/wire";
import type { BlockDevice } from "../block-device.js";
import type { ReadIolog } from "../iolog/log-reading.js";
import { Direction, type ErrorKind, issues } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { commonGeometry } from "../regions.js";
import { type CloneTimes, JobError, type Recorder } from "../results/recorder.js";
import type { Totals } from "../results/totals.js";
import type { RuleBook } from "../rules/rule-book.js";
import type { Rule, Runner } from "../rules/rule.js";
import type { DiskZones } from "../zones/disk-zones.js";
import { ZonePlacer } from "../zones/zone-placer.js";
import { Chronicler } from "./chronicler.js";
import type { RunHistory } from "./history.js";
import { IoSequence, type Sequence } from "./io-sequence.js";
import { describeIo, type Io, isDirection, newIo, Operation } from "./io.js";
import { Overlaps } from "./overlaps.js";
import { ReplaySequence } from "./replay-sequence.js";
import type { Runnable, Scheduler } from "./scheduler.js";
import { Slot } from "./slot.js";
import { Verifier } from "./verifier.js";
import { WriteData } from "./write-data.js";

const writesNoise = (job: Clone["job"]): boolean =>
  job.verify !== "on" && issues(job, Direction.write);

/** What the clones on one thread have in common. */
export interface RunContext {
  readonly clock: Clock;
  readonly scheduler: Scheduler;
  readonly totals: Totals;
  readonly ruleBook: RuleBook;
  readonly zones: ReadonlyMap<number, DiskZones>;
  /** For the jobs that are to draw other offsets on each run. */
  readonly seed: number;
  /** The source of written data, kept apart so that writing does not disturb the offsets. */
  readonly noise: Random;
  readonly readIolog: ReadIolog | undefined;
  cloneEnded(clone: Clone, hasFailed: boolean, nowNs: number): void;
}

/**
 * The ramp is recorded too, and thrown away. If it ran other code than the measurement does, V8
 * would compile the hot path again just as the measurement began.
 */
export interface Recorders {
  readonly ramp: Recorder;
  readonly measured: Recorder;
}

/** Each pass goes through the first three in turn, and empties the queue after each. */
type Activity = "work" | "finalFlush" | "readBack" | "stopping" | "ended";

/** Keeps one clone's queue full, from its start to its end. */
export class CloneRunner implements Runnable, Runner {
  readonly clone: Clone;
  readonly rules: readonly Rule[];
  isQueued = false;
  measureFromNs = Infinity;
  readonly #devices: readonly BlockDevice[];
  readonly #recorders: Recorders;
  readonly #context: RunContext;
  readonly #sequence: Sequence;
  readonly #verifier: Verifier | undefined;
  readonly #chronicler: Chronicler | undefined;
  readonly #overlaps: Overlaps | undefined;
  readonly #zones: ZonePlacer | undefined;
  /** Present where each write has data of its own. */
  readonly #refiller: WriteData | undefined;
  readonly #memory: Uint8Array;
  readonly #makesNoise: boolean;
  readonly #next = newIo();
  /** Whether `#next` is decided, and waits for an overlapping I/O to end. */
  #nextIsHeld = false;
  #freeSlot: Slot | undefined;
  #slotCount = 0;
  #inFlight = 0;
  #activity: Activity = "work";
  /** How many of its devices the final flush has yet to reach. */
  #unflushed = 0;
  /** Whether there was an error that the job does not continue on. */
  #hasFailed = false;
  #timer: Timer | undefined;
  #timerDueNs = Infinity;
  #startNs = Infinity;
  #deadlineNs = Infinity;
  #endNs = Infinity;
  /** Time is booked to an activity when the activity ends. */
  #bookedUntilNs = Infinity;
  #workNs = 0;
  #readBackNs = 0;

  constructor(
    clone: Clone,
    devices: readonly BlockDevice[],
    history: RunHistory,
    recorders: Recorders,
    context: RunContext,
  ) {
    const { job, bufferBytes } = clone;
    const random = new Random(job.seed ?? context.seed, clone.index);
    this.clone = clone;
    this.#devices = devices;
    this.#recorders = recorders;
    this.#context = context;
    if (clone.zonePlans) {
      const { clock, scheduler } = context;
      this.#zones = new ZonePlacer(clone, devices, context.zones, {
        wake: () => scheduler.wake(this, clock.nowNs()),
        fail: (problem) => this.fail(JobError.io, problem, clock.nowNs()),
      });
    }
    this.#sequence = clone.survey
      ? new ReplaySequence(clone, clone.survey, {
          random,
          readIolog: context.readIolog!,
          fail: (problem) => this.fail(JobError.io, problem, context.clock.nowNs()),
        })
      : new IoSequence(clone, random, this.#zones);
    this.#chronicler = Chronicler.for(clone, history);
    if (job.verify !== "off") {
      const { blockBytes } = commonGeometry(devices);
      this.#verifier = new Verifier(clone, blockBytes, history, this.#chronicler, random);
    }
    // Zones keep their own I/O in order.
    if ((job.verify !== "off" || job.serializeOverlap) && !this.#zones) {
      this.#overlaps = new Overlaps(clone);
    }
    this.#memory = bufferBytes > 0 ? devices[0]!.allocate(bufferBytes) : new Uint8Array();
    this.#makesNoise = writesNoise(job) && !devices.every(({ ignoresData }) => ignoresData);
    if (this.#makesNoise && job.refillBuffers) this.#refiller = new WriteData(job, context.noise);
    this.rules = context.ruleBook.rulesFor(this);
  }

  /** Makes the data that it will write, a slot at each step. It must end before the clone starts. */
  *fillBuffers(): Generator<void> {
    const { job, slotBytes } = this.clone;
    if (!this.#makesNoise || job.refillBuffers) return;
    const writeData = new WriteData(job, this.#context.noise);
    for (let slot = 0; slot < job.iodepth; slot++) {
      writeData.fill(this.#memory.subarray(slot * slotBytes, (slot + 1) * slotBytes));
      yield;
    }
  }

  /** Whether it has yet to find the depth at which it will be measured. */
  get isSearching(): boolean {
    const { latencyTarget } = this.clone.job;
    return (
      latencyTarget !== undefined && this.measureFromNs === Infinity && this.#activity !== "ended"
    );
  }

  /** Sets the clone's times; it begins when it is next woken. */
  startAt(nowNs: number): void {
    const { rampNs, rampBytes, startDelayNs, latencyTarget } = this.clone.job;
    const [minNs, maxNs] = startDelayNs;
    this.#startNs = nowNs + minNs + (maxNs > minNs ? this.#context.noise.below(maxNs - minNs) : 0);
    this.#sequence.startAt(this.#startNs);
    this.#zones?.start();
    this.#recorders.ramp.expectFrom(this.#startNs);
    if (rampBytes === 0 && (!latencyTarget || latencyTarget.isEndless))
      this.beginMeasuring(this.#startNs + rampNs, Infinity);
  }

  beginMeasuring(fromNs: number, untilNs: number): void {
    const runtimeNs = this.clone.job.runtimeNs || Infinity;
    this.#deadlineNs = Math.min(this.#deadlineNs, untilNs, fromNs + runtimeNs);
    if (this.measureFromNs < Infinity) return;
    this.measureFromNs = this.#bookedUntilNs = fromNs;
    this.#recorders.measured.expectFrom(fromNs);
  }

  postpone(delayNs: number): void {
    this.#sequence.postpone(delayNs);
  }

  dropArrears(nowNs: number): void {
    this.#sequence.dropArrears(nowNs);
  }

  wakeSoon(): void {
    const { clock, scheduler } = this.#context;
    clock.defer(() => scheduler.wake(this, clock.nowNs()));
  }

  fail(error: JobError, problem: string, nowNs: number): void {
    if (this.#hasFailed) return;
    this.#noteError(error, problem);
    this.#hasFailed = true;
    this.stop(nowNs);
  }

  /** Issues no more. The clone ends when it is woken with nothing in flight. */
  stop(nowNs: number): void {
    if (this.#activity === "ended") return;
    this.#nextIsHeld = false;
    this.#enter("stopping", nowNs);
  }

  /** Ends the work as if its runtime ran out at `atNs`: what it has written is still read back. */
  expire(atNs: number): void {
    this.#deadlineNs = Math.min(this.#deadlineNs, atNs);
  }

  get hasEnded(): boolean {
    return this.#activity === "ended";
  }

  get shareDone(): number {
    return this.#sequence.shareDone;
  }

  /** How far it has fallen behind the times of its log, at the most. */
  get lateNs(): number {
    return this.#sequence instanceof ReplaySequence ? this.#sequence.lateNs : 0;
  }

  /** How much longer it will work, if it keeps the pace that it has had. */
  timeLeftNs(nowNs: number): number {
    if (this.#activity === "ended") return 0;
    const { shareDone } = this.#sequence;
    const bySize = shareDone > 0 ? (nowNs - this.#startNs) * (1 / shareDone - 1) : Infinity;
    return Math.max(Math.min(bySize, this.#deadlineNs - nowNs), 0);
  }

  timesUntil(nowNs: number): CloneTimes {
    const openNs = this.#activity === "ended" ? 0 : Math.max(0, nowNs - this.#bookedUntilNs);
    const isReadingBack = this.#activity === "readBack";
    return {
      rampNs: Math.max(0, Math.min(this.measureFromNs, this.#endNs, nowNs) - this.#startNs),
      workNs: this.#workNs + (isReadingBack ? 0 : openNs),
      readBackNs: this.#readBackNs + (isReadingBack ? openNs : 0),
    };
  }

  pump(nowNs: number): void {
    for (let room = this.clone.job.iodepth - this.#inFlight; room > 0; room--) {
      if (!this.#nextIsHeld && !this.#decideNext(nowNs)) return;
      this.#nextIsHeld = this.#overlaps?.claim(this.#next) === false;
      if (this.#nextIsHeld) return;
      nowNs = this.#submit(nowNs);
    }
  }

  complete(slot: Slot, error: Error | undefined): void {
    if (slot.state === "submitting") {
      slot.state = "endedEarly";
      slot.earlyError = error;
    } else {
      this.#reap(slot, error, this.#context.clock.nowNs());
    }
  }

  #hasWork(nowNs: number): boolean {
    if (this.#activity !== "work" || nowNs >= this.#deadlineNs) return false;
    return !this.#sequence.passIsOver && !this.#verifier?.isFull && !this.#zones?.needsReadBack;
  }

  /** Fills in `#next`. Returns false if the clone must wait, or has ended. */
  #decideNext(nowNs: number): boolean {
    const sequence = this.#sequence;
    while (!this.#hasWork(nowNs)) {
      if (this.#activity === "readBack" && this.#verifier?.nextReadBack(this.#next)) return true;
      if (this.#activity === "finalFlush" && this.#unflushed > 0) {
        this.#next.operation = Operation.flush;
        this.#next.device = --this.#unflushed;
        return true;
      }
      if (this.#inFlight > 0 || this.#activity === "ended") return false;
      this.#advance(nowNs);
    }
    if (this.#verifier?.nextOfBatch(this.#next)) return true;
    const dueNs = this.#dueNs(nowNs);
    if (dueNs > nowNs) {
      this.#sleep(Math.min(dueNs, this.#deadlineNs), nowNs);
      return false;
    }
    if (!sequence.next(this.#next, nowNs, nowNs >= this.measureFromNs)) {
      if (!this.#hasWork(nowNs)) return this.#decideNext(nowNs);
      this.#sleep(this.#deadlineNs, nowNs);
      return false;
    }
    if (this.rules.length > 0 && isDirection(this.#next.operation)) {
      for (const rule of this.rules) rule.issued?.(this.#inFlight + 1, nowNs);
    }
    return true;
  }

  #dueNs(nowNs: number): number {
    if (nowNs < this.#startNs) return this.#startNs;
    if (this.rules.length === 0) return this.#sequence.dueNs;
    let dueNs = -Infinity;
    for (const rule of this.rules)
      dueNs = Math.max(dueNs, rule.dueNs?.(this.#inFlight, nowNs) ?? dueNs);
    return Math.max(dueNs, this.#sequence.dueNs);
  }

  /** Moves on from an activity that has nothing left to issue and nothing in flight. */
  #advance(nowNs: number): void {
    const { job } = this.clone;
    if (this.#activity === "work" && job.endFsync && issues(job, Direction.write)) {
      this.#unflushed = this.#devices.length;
      this.#enter("finalFlush", nowNs);
    } else if (this.#activity === "work" || this.#activity === "finalFlush") {
      this.#enter("readBack", nowNs);
    } else if (
      this.#activity === "readBack" &&
      !this.#hasFailed &&
      nowNs < this.#deadlineNs &&
      (!this.#sequence.passIsOver || this.#sequence.beginNextPass())
    ) {
      this.#forgetWrites();
      this.#enter("work", nowNs);
    } else {
      this.#forgetWrites();
      this.#enter("ended", nowNs);
      this.#endNs = nowNs;
      this.#zones?.end();
      this.#timer?.cancel();
      for (const rule of this.rules) rule.ended?.(nowNs);
      this.#context.cloneEnded(this.clone, this.#hasFailed, nowNs);
    }
  }

  #forgetWrites(): void {
    this.#verifier?.forgetWrites();
    this.#zones?.forgetWrites();
  }

  #enter(activity: Activity, nowNs: number): void {
    const { workNs, readBackNs } = this.timesUntil(nowNs);
    // Reading back is no time in which the job fell behind its rate, to be caught up afterwards.
    this.postpone(readBackNs - this.#readBackNs);
    this.#workNs = workNs;
    this.#readBackNs = readBackNs;
    this.#bookedUntilNs = Math.max(this.#bookedUntilNs, nowNs);
    this.#activity = activity;
  }

  #sleep(untilNs: number, nowNs: number): void {
    if (untilNs >= this.#timerDueNs) return;
    const { clock, scheduler } = this.#context;
    this.#timer?.cancel();
    this.#timerDueNs = untilNs;
    this.#timer = clock.after(Math.ceil(untilNs - nowNs), () => {
      this.#timerDueNs = Infinity;
      scheduler.wake(this, clock.nowNs());
    });
  }

  /** Submits `#next`, and returns the time after that. */
  #submit(nowNs: number): number {
    const { clock, totals } = this.#context;
    const slot = this.#freeSlot ?? this.#newSlot();
    this.#freeSlot = slot.nextFree;
    slot.load(this.#next);
    const { operation, offset, data, done } = slot;
    const device = this.#devices[slot.device]!;

    // Making and checking data is not the device's time, so after it the clock is read again.
    if ((this.#verifier ?? this.#chronicler) && isDirection(operation)) {
      this.#chronicler?.begin(slot);
      this.#verifier?.begin(slot, data);
      nowNs = clock.nowNs();
    }
    if (this.#refiller && operation === Operation.write) {
      this.#refiller.fill(data!);
      nowNs = clock.nowNs();
    }

    this.#inFlight++;
    totals.submitted();
    this.#recorderAt(nowNs).recordDepth(this.#inFlight);
    slot.startNs = nowNs;
    slot.state = "submitting";
    if (this.clone.unaligned) device.countNextAs?.(slot.countedBytes);
    if (this.#zones && operation !== Operation.flush) this.#zones.submit(slot);
    else if (operation === Operation.read)
      device.read(offset, data!, done, this.clone.job.durableReads);
    else if (operation === Operation.write)
      device.write(offset, data!, done, this.clone.job.durableWrites || slot.isDurable);
    else if (operation === Operation.trim) device.trim(offset, slot.length, done);
    else device.flush(done);

    const endedEarly = (slot.state as Slot["state"]) === "endedEarly";
    slot.state = "submitted";
    slot.submittedNs = nowNs = clock.nowNs();
    if (endedEarly) this.#reap(slot, slot.earlyError, nowNs);
    return nowNs;
  }

  /** Writes take their buffers from the start of the memory, and reads from its end. */
  #newSlot(): Slot {
    const { job, bufferBytes, slotBytes } = this.clone;
    const writeAt = this.#slotCount++ * slotBytes;
    return new Slot(this.#memory, bufferBytes - job.iodepth * slotBytes + writeAt, writeAt, this);
  }

  #reap(slot: Slot, error: Error | undefined, nowNs: number): void {
    const { totals, scheduler } = this.#context;
    const { operation, countedBytes, startNs } = slot;
    this.#inFlight--;
    totals.reaped();
    this.#overlaps?.release(slot);
    if (isDirection(operation)) this.#chronicler?.end(slot, !error);
    if (
      this.#zones &&
      !error &&
      (operation === Operation.resetZone || operation === Operation.trim)
    ) {
      this.#recorderAt(nowNs).recordZoneReset();
    }
    if (error) {
      this.#failIo(slot, error, nowNs);
    } else if (isDirection(operation)) {
      totals.moved(operation, countedBytes);
      this.#recorderAt(nowNs).recordIo(operation, countedBytes, startNs, slot.submittedNs, nowNs);
      const mismatch = this.#verifier?.end(slot, slot.data);
      if (mismatch !== undefined) this.#failVerification(mismatch, nowNs);
      if (this.rules.length > 0) for (const rule of this.rules) rule.reaped?.(slot, nowNs);
    } else if (operation === Operation.flush && this.#activity !== "finalFlush") {
      this.#recorderAt(nowNs).recordFlush(nowNs - startNs);
    }
    slot.nextFree = this.#freeSlot;
    this.#freeSlot = slot;
    scheduler.wake(this, nowNs);
  }

  #recorderAt(nowNs: number): Recorder {
    const { ramp, measured } = this.#recorders;
    return nowNs >= this.measureFromNs ? measured : ramp;
  }

  #failIo(io: Io, error: Error, nowNs: number): void {
    const cause = `${io.operation} ${error.message}`;
    this.#noteError(JobError.io, `${describeIo(io)} failed: ${error.message}`, cause);
    this.#verifier?.fail(io);
    // Failures bring neither a search nor a `ramp_size` nearer to its end.
    if (this.measureFromNs === Infinity) this.beginMeasuring(nowNs, Infinity);
    if (this.#failsOn(io.operation === Operation.read ? "read" : "write")) this.stop(nowNs);
  }

  #failVerification(mismatch: string, nowNs: number): void {
    this.#noteError(JobError.mismatch, `verify failed: ${mismatch}`);
    if (this.#failsOn("verify") && this.clone.job.verifyFatal) this.stop(nowNs);
  }

  /** Marks the clone as failed, unless the job continues on errors of this kind. */
  #failsOn(kind: ErrorKind): boolean {
    const isFatal = !this.clone.job.continuesOn.includes(kind);
    this.#hasFailed ||= isFatal;
    return isFatal;
  }

  #noteError(error: JobError, problem: string, cause = problem): void {
    const { name } = this.clone.job;
    this.#context.totals.fail(`job ${name}: ${problem}`, `${name} ${cause}`);
    this.#recorders.measured.recordError(error);
  }
}
