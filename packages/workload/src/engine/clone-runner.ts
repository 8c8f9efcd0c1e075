import { type Clock, Random, type Timer } from "@nvmeof/wire";
import type { BlockDevice } from "../block-device.js";
import { Direction, issues, largestIoBytes } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { type CloneTimes, JobError, type Recorder } from "../results/recorder.js";
import type { Totals } from "../results/totals.js";
import { IoSequence } from "./io-sequence.js";
import { describeIo, type Io, Operation } from "./io.js";
import type { Scheduler, Task } from "./scheduler.js";
import { Slot } from "./slot.js";
import { Verifier } from "./verifier.js";

/** What the clones on one thread have in common. */
export interface RunContext {
  readonly clock: Clock;
  readonly scheduler: Scheduler;
  readonly totals: Totals;
  /** Differs from one run to the next. */
  readonly runId: number;
  /** The source of written data, kept apart so that writing does not disturb the offsets. */
  readonly noise: Random;
  cloneEnded(): void;
}

/** Each pass goes through the first three in turn, and empties the queue after each. */
type Stage = "work" | "finalFlush" | "readBack" | "stopping" | "ended";

/** Keeps one clone's queue full, from its start to its end. */
export class CloneRunner implements Task {
  isQueued = false;
  readonly #clone: Clone;
  readonly #device: BlockDevice;
  readonly #recorder: Recorder;
  readonly #context: RunContext;
  readonly #sequence: IoSequence;
  readonly #verifier: Verifier | undefined;
  readonly #memory: Uint8Array;
  readonly #next: Io = { operation: Operation.read, offset: 0, length: 0, expectsStamp: false };
  /** Whether `#next` is decided, and waits for an overlapping I/O to end. */
  #nextIsHeld = false;
  #freeSlot: Slot | undefined;
  #slotCount = 0;
  #inFlight = 0;
  #stage: Stage = "work";
  #hasMismatch = false;
  #timer: Timer | undefined;
  /** Holds the start delay until `startAt` makes it a time. */
  #startNs: number;
  #measureFromNs = Infinity;
  #deadlineNs = Infinity;
  /** Time is booked to a stage when the stage ends. */
  #bookedUntilNs = Infinity;
  #workNs = 0;
  #readBackNs = 0;

  constructor(clone: Clone, device: BlockDevice, recorder: Recorder, context: RunContext) {
    const { job, bufferBytes } = clone;
    const random = new Random(job.seed ?? context.runId, clone.index);
    const [minDelayNs, maxDelayNs] = job.startDelayNs;
    this.#clone = clone;
    this.#device = device;
    this.#recorder = recorder;
    this.#context = context;
    this.#sequence = new IoSequence(clone, random);
    this.#startNs = minDelayNs;
    if (maxDelayNs > minDelayNs) this.#startNs += context.noise.below(maxDelayNs - minDelayNs);
    if (job.verify !== "off") {
      this.#verifier = new Verifier(clone, device.blockBytes, context.runId);
    }
    this.#memory = bufferBytes > 0 ? device.allocate(bufferBytes) : new Uint8Array();
    if (job.verify !== "on" && issues(job, Direction.write)) {
      const forWrites = this.#memory.subarray(0, job.iodepth * largestIoBytes(job));
      if (job.writeData === "zeros") forWrites.fill(0);
      else context.noise.fill(forWrites);
    }
  }

  /** Sets the clone's times; it begins when it is next woken. */
  startAt(phaseStartNs: number): void {
    const { rampNs, runtimeNs } = this.#clone.job;
    this.#startNs += phaseStartNs;
    this.#measureFromNs = this.#bookedUntilNs = this.#startNs + rampNs;
    if (runtimeNs > 0) this.#deadlineNs = this.#measureFromNs + runtimeNs;
    this.#sequence.startAt(this.#startNs);
    this.#recorder.expectFrom(this.#measureFromNs);
  }

  /** Issues no more. The clone ends when it is woken with nothing in flight. */
  stop(nowNs: number): void {
    if (this.#stage === "ended") return;
    this.#nextIsHeld = false;
    this.#enter("stopping", nowNs);
  }

  /** Ends the work as if its runtime had run out: what it has written is still read back. */
  expire(nowNs: number): void {
    this.#deadlineNs = Math.min(this.#deadlineNs, nowNs);
  }

  timesUntil(nowNs: number): CloneTimes {
    const openNs = this.#stage === "ended" ? 0 : Math.max(0, nowNs - this.#bookedUntilNs);
    const isReadingBack = this.#stage === "readBack";
    return {
      workNs: this.#workNs + (isReadingBack ? 0 : openNs),
      readBackNs: this.#readBackNs + (isReadingBack ? openNs : 0),
    };
  }

  pump(nowNs: number): void {
    for (let room = this.#clone.job.iodepth - this.#inFlight; room > 0; room--) {
      if (!this.#nextIsHeld && !this.#decideNext(nowNs)) return;
      this.#nextIsHeld = this.#verifier?.collides(this.#next) ?? false;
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
    if (this.#stage !== "work" || nowNs >= this.#deadlineNs) return false;
    return !this.#sequence.passIsOver && !this.#verifier?.isFull;
  }

  /** Fills in `#next`. Returns false if the clone must wait, or has ended. */
  #decideNext(nowNs: number): boolean {
    const sequence = this.#sequence;
    while (!this.#hasWork(nowNs)) {
      if (this.#stage === "readBack" && this.#verifier?.nextReadBack(this.#next)) return true;
      if (this.#inFlight > 0 || this.#stage === "ended") return false;
      this.#advance(nowNs);
      if (this.#stage === "finalFlush") {
        this.#next.operation = Operation.flush;
        return true;
      }
    }
    const dueNs = Math.max(sequence.dueNs, this.#startNs);
    if (dueNs > nowNs) {
      this.#sleep(Math.min(dueNs, this.#deadlineNs) - nowNs);
      return false;
    }
    sequence.next(this.#next, nowNs, nowNs >= this.#measureFromNs);
    return true;
  }

  /** Moves on from a stage that has nothing left to issue and nothing in flight. */
  #advance(nowNs: number): void {
    const { job } = this.#clone;
    if (this.#stage === "work" && job.endFsync && issues(job, Direction.write)) {
      this.#enter("finalFlush", nowNs);
    } else if (this.#stage === "work" || this.#stage === "finalFlush") {
      this.#enter("readBack", nowNs);
    } else if (
      this.#stage === "readBack" &&
      !this.#hasMismatch &&
      nowNs < this.#deadlineNs &&
      (!this.#sequence.passIsOver || this.#sequence.beginNextPass())
    ) {
      this.#verifier?.forgetWrites();
      this.#enter("work", nowNs);
    } else {
      this.#verifier?.forgetWrites();
      this.#enter("ended", nowNs);
      this.#timer?.cancel();
      this.#context.cloneEnded();
    }
  }

  #enter(stage: Stage, nowNs: number): void {
    const { workNs, readBackNs } = this.timesUntil(nowNs);
    this.#workNs = workNs;
    this.#readBackNs = readBackNs;
    this.#bookedUntilNs = Math.max(this.#bookedUntilNs, nowNs);
    this.#stage = stage;
  }

  #sleep(delayNs: number): void {
    if (this.#timer) return;
    const { clock, scheduler } = this.#context;
    this.#timer = clock.after(Math.ceil(delayNs), () => {
      this.#timer = undefined;
      scheduler.wake(this, clock.nowNs());
    });
  }

  /** Submits `#next`, and returns the time after that. */
  #submit(nowNs: number): number {
    const { clock, totals, noise } = this.#context;
    const slot = this.#freeSlot ?? this.#newSlot();
    this.#freeSlot = slot.nextFree;
    slot.load(this.#next);
    const { operation, offset, data, done } = slot;

    // Making and checking data is not the device's time, so after it the clock is read again.
    if (this.#verifier && operation !== Operation.flush) {
      this.#verifier.begin(slot, data);
      nowNs = clock.nowNs();
    } else if (operation === Operation.write && this.#clone.job.writeData === "refilled") {
      noise.fill(data!);
      nowNs = clock.nowNs();
    }

    this.#inFlight++;
    totals.submitted();
    if (nowNs >= this.#measureFromNs) this.#recorder.recordDepth(this.#inFlight);
    slot.startNs = nowNs;
    slot.state = "submitting";
    if (operation === Operation.read) this.#device.read(offset, data!, done);
    else if (operation === Operation.write) this.#device.write(offset, data!, done);
    else if (operation === Operation.trim) this.#device.trim(offset, slot.length, done);
    else this.#device.flush(done);

    const endedEarly = (slot.state as Slot["state"]) === "endedEarly";
    slot.state = "submitted";
    slot.submittedNs = nowNs = clock.nowNs();
    if (endedEarly) this.#reap(slot, slot.earlyError, nowNs);
    return nowNs;
  }

  /** Writes take their buffers from the start of the memory, and reads from its end. */
  #newSlot(): Slot {
    const { job, bufferBytes } = this.#clone;
    const slotBytes = largestIoBytes(job);
    const writeAt = this.#slotCount++ * slotBytes;
    return new Slot(this.#memory, bufferBytes - job.iodepth * slotBytes + writeAt, writeAt, this);
  }

  #reap(slot: Slot, error: Error | undefined, nowNs: number): void {
    const { totals, scheduler } = this.#context;
    const { operation, length, startNs } = slot;
    this.#inFlight--;
    totals.reaped();
    if (error) {
      this.#failIo(slot, error, nowNs);
    } else if (operation !== Operation.flush) {
      totals.moved(operation, length);
      if (nowNs >= this.#measureFromNs) {
        this.#recorder.recordIo(operation, length, startNs, slot.submittedNs, nowNs);
      }
      const mismatch = this.#verifier?.end(slot, slot.data);
      if (mismatch !== undefined) this.#failVerification(mismatch, nowNs);
    } else if (nowNs >= this.#measureFromNs && this.#stage !== "finalFlush") {
      this.#recorder.recordFlush(nowNs - startNs);
    }
    slot.nextFree = this.#freeSlot;
    this.#freeSlot = slot;
    scheduler.wake(this, nowNs);
  }

  #failIo(io: Io, error: Error, nowNs: number): void {
    const { name } = this.#clone.job;
    const line = `job ${name}: ${describeIo(io)} failed: ${error.message}`;
    this.#context.totals.fail(line, `${name} ${io.operation} ${error.message}`);
    this.#recorder.recordError(JobError.io);
    this.stop(nowNs);
  }

  #failVerification(mismatch: string, nowNs: number): void {
    const { name, verifyFatal } = this.#clone.job;
    this.#context.totals.fail(`job ${name}: verify failed: ${mismatch}`);
    this.#recorder.recordError(JobError.mismatch);
    this.#hasMismatch = true;
    if (verifyFatal) this.stop(nowNs);
  }
}
