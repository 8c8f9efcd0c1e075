import { awaitsRanges, type Pace, type Pacer, type Request } from "@nvmeof/controller";
import { DataDirection, IoOpcode, Status, STATUS_DO_NOT_RETRY } from "@nvmeof/nvme";
import { Alarm, type Clock, NS_PER_MS, NS_PER_US } from "@nvmeof/wire";
import type { TargetPlatform } from "../platform.js";
import { demandOf } from "./demand-of.js";
import { EmulatedCommand } from "./emulated-command.js";
import type { Emulation, HardwareModel, ModelFacts } from "./hardware-model.js";
import { HeadStart } from "./head-start.js";
import { Jitter } from "./jitter.js";
import { microsecondsOf } from "./lateness.js";
import { LivePath } from "./live-path.js";
import { Seating } from "./seating.js";
import type { EmulationStatus } from "./status.js";
import { Timekeeper } from "./timekeeper.js";

/** After so many steps the sockets have their turn, however far behind the model is. */
const STEPS_PER_TURN = 200;
/** A model that is further behind than this skips the excess, or it would fall ever further behind. */
const MOST_BEHIND_NS = 20 * NS_PER_MS;
/** With nothing in flight, the model has only its own timers to run, and they can wait this long. */
const IDLE_NS = 10 * NS_PER_MS;
/** It stays awake so long after its last command, as waking would add unseen time to the next. */
const LINGER_NS = 500 * NS_PER_US;
/** A host that reconnects through a stall leaves its commands behind in the model, up to this many. */
const MOST_IN_MODEL = 2 ** 19;
/** The most data of reads that waits for the model. A stall would otherwise fill the memory with it. */
const MOST_WAITING_BYTES = 256 * 2 ** 20;
/** The modelled host has given up on every path, so the real one must not try again. */
const NO_PATH = Status.internalPathError | STATUS_DO_NOT_RETRY;
const TURNED_AWAY: Pace = { whenDue: (complete) => complete(NO_PATH) };

/**
 * Puts each I/O command through a model of hardware, and completes it when the model says. The
 * model runs ahead of the clock by what the live world takes, so a host sees the modelled latency in all.
 */
export class Emulator implements Pacer {
  readonly clock: Clock;
  readonly #model: HardwareModel;
  readonly #facts: ModelFacts;
  readonly #livePath: LivePath;
  readonly #headStart = new HeadStart();
  readonly #jitter = new Jitter();
  readonly #inputNs: () => number;
  readonly #seating: Seating;
  readonly #timekeeper: Timekeeper;
  /** One of the two wakes the model: the first while it has commands. */
  readonly #punctualAlarm: Alarm;
  readonly #idleAlarm: Alarm;
  /** The clock's time, less the model's. */
  #offsetNs: number;
  #inModel = 0;
  #waitingBytes = 0;
  #isBehind = false;

  constructor(platform: TargetPlatform, { model, facts, livePath }: Emulation) {
    const { clock, punctualClock = clock, log } = platform;
    this.clock = clock;
    this.#inputNs = platform.inputNs ?? (() => clock.nowNs());
    this.#model = model;
    this.#facts = facts;
    this.#livePath = new LivePath(livePath);
    this.#seating = new Seating(model.hostNames, log);
    this.#timekeeper = new Timekeeper(clock, log, this.#livePath);
    this.#punctualAlarm = new Alarm(punctualClock, this.#run);
    this.#idleAlarm = new Alarm(clock, this.#run);
    this.#offsetNs = clock.nowNs() - model.nowNs();
    this.#awaitModel();
    this.#timekeeper.foresee(facts.unloadedUs, livePath.busyNs);
  }

  admits(request: Request): boolean {
    if (this.#inModel === MOST_IN_MODEL) {
      request.pace = TURNED_AWAY;
      return true;
    }
    if (request.command.opcode === IoOpcode.copy && awaitsRanges(request)) return false;
    const command = this.#submit(request);
    if (request.partner?.pace instanceof EmulatedCommand) command.fusedTo = request.partner.pace;
    const isRead = request.command.direction === DataDirection.toHost && !request.partner;
    const bytes = isRead ? command.bytes : 0;
    if (this.#waitingBytes + bytes > MOST_WAITING_BYTES) {
      command.postpone(request);
      return false;
    }
    this.#waitingBytes += command.waitingBytes = bytes;
    request.pace = command;
    return true;
  }

  #submit(request: Request): EmulatedCommand {
    const { controller, queue } = request;
    const arrivedNs = this.#inputNs();
    if (!this.#seating.has(controller)) this.#livePath.turnarounds.forget();
    this.#livePath.onArrival(arrivedNs);
    const lastEndNs = this.#livePath.turnarounds.on(queue).onArrival(arrivedNs);
    const seat = this.#seating.seatOf(controller, queue.qid);
    const cameNs = this.#modelTimeOf(arrivedNs);
    const { mostNs } = this.#headStart;
    const atNs =
      lastEndNs === undefined ? cameNs : this.#jitter.smooth(queue, cameNs, lastEndNs, mostNs);
    const command = new EmulatedCommand(this, queue, demandOf(request), seat, arrivedNs, atNs);
    command.jitterNs = cameNs - atNs;
    this.#inModel++;
    this.#model.submit(command);
    this.#punctualAlarm.set(0);
    return command;
  }

  onModelled({ waitingBytes }: EmulatedCommand): void {
    this.#inModel--;
    this.#waitingBytes -= waitingBytes;
  }

  onDue(command: EmulatedCommand): void {
    const { queue, arrivedNs, ranNs, modelledNs, lagNs, hasFailed, complete } = command;
    const nowNs = this.clock.nowNs();
    this.#livePath.turnarounds
      .on(queue)
      .onCompletion(nowNs, command.submittedNs + modelledNs! + lagNs);
    if (queue.isOpen) {
      const dueNs = arrivedNs + modelledNs! - this.#livePath.ns;
      // The model can let a command go no sooner than it has come, and than it has ended there.
      const earlyNs = dueNs - this.#headStart.ns - command.jitterNs;
      const freedNs = Math.max(earlyNs + lagNs, arrivedNs);
      const byPathNs = Math.max(freedNs - dueNs, 0);
      const byStoreNs = Math.max(ranNs - Math.max(freedNs, dueNs), 0);
      this.#timekeeper.add(modelledNs!, nowNs - dueNs, byPathNs, byStoreNs);
      this.#headStart.add(nowNs - Math.max(freedNs, ranNs), modelledNs!);
    }
    complete!(hasFailed ? NO_PATH : undefined);
  }

  setFailed(name: string, isFailed: boolean): void {
    this.#model.setFailed(name, isFailed, this.#modelTimeOf(this.clock.nowNs()));
    this.#awaitModel();
  }

  describe(): EmulationStatus {
    const { ns, turnarounds } = this.#livePath;
    return {
      ...this.#facts,
      livePathUs: microsecondsOf(ns),
      ...(turnarounds.ns !== undefined && {
        turnaroundUs: microsecondsOf(turnarounds.ns),
      }),
      hosts: this.#seating.describe(),
      failed: this.#model.failed,
      ...this.#timekeeper.describe(),
    };
  }

  /** For a target that has no host any more. */
  close(): void {
    this.#punctualAlarm.stop();
    this.#idleAlarm.stop();
    this.#timekeeper.close();
  }

  /** How far the model runs ahead of the clock. */
  get #leadNs(): number {
    return this.#livePath.ns + this.#headStart.ns;
  }

  #modelTimeOf(nowNs: number): number {
    if (this.#isBehind) {
      const behindNs = nowNs - this.#offsetNs - this.#model.nowNs();
      this.#offsetNs += Math.max(behindNs - MOST_BEHIND_NS, 0);
    }
    return nowNs - this.#offsetNs;
  }

  readonly #run = (): void => {
    const wasBusy = this.#inModel > 0;
    const leadNs = wasBusy ? this.#leadNs : 0;
    // One nanosecond more, or rounding could leave undone the very step that this was woken for.
    const timeNs = this.clock.nowNs() - this.#offsetNs + leadNs + 1;
    this.#model.runTo(timeNs, STEPS_PER_TURN);
    this.#isBehind = this.#model.nextDueNs() <= timeNs - leadNs;
    this.#awaitModel(wasBusy);
  };

  #awaitModel(wasBusy = false): void {
    const waitNs = this.#model.nextDueNs() + this.#offsetNs - this.clock.nowNs();
    if (this.#inModel > 0) this.#punctualAlarm.set(waitNs - this.#leadNs);
    else if (wasBusy) this.#punctualAlarm.set(LINGER_NS);
    else this.#idleAlarm.set(this.#isBehind ? 0 : Math.max(waitNs, IDLE_NS));
  }
}
