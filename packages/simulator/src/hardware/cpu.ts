import { type Action, Fifo, type Random } from "@nvmeof/wire";
import { exponential } from "../distributions.js";
import { type CpuAccount, claim } from "../measure/cpu-time.js";
import type { Gauge, Place } from "../measure/gauges.js";
import { Leg } from "../measure/journey.js";
import type { StackProfile } from "../profiles.js";
import type { MachineScenario } from "../scenario.js";
import type { Errand, World } from "../world.js";
import { Moderation } from "./moderation.js";
import { Pauses } from "./pauses.js";

interface Work extends Errand {
  /** A function is asked when the work starts, so that it can take on all that has piled up. */
  readonly costNs: number | (() => number);
}

/**
 * A queue of work on one core. Waking costs something, and a thread runs until it has nothing to
 * do; so under load, interrupts, wake-ups and system calls are each shared by a batch.
 */
class Thread {
  readonly wakeUpNs: number;
  readonly queue = new Fifo<Work>();
  isAwake = false;
  protected readonly core: Core;

  constructor(core: Core, wakeUpNs: number) {
    this.core = core;
    this.wakeUpNs = wakeUpNs;
  }

  /** Calls back with the present journey. */
  run<T = void>(costNs: Work["costNs"], action: Action<T>, subject?: T): void {
    this.accept({ costNs, action, subject, journey: this.core.machine.world.journey });
  }

  protected accept(work: Work): void {
    this.queue.push(work);
    if (!this.isAwake) this.core.wake(this);
  }
}

/** An interrupt that keeps a gap from the one before, and lets work pile up meanwhile. */
class ModeratedInterrupt extends Thread {
  readonly moderation = new Moderation(this.core.machine.stack);
  readonly #held = new Fifo<Work>();
  #nextNs = 0;

  protected override accept(work: Work): void {
    const { world } = this.core.machine;
    const nowNs = world.nowNs();
    this.moderation.countEvent(nowNs);
    this.#held.push(work);
    if (this.#held.length > 1) return;
    if (nowNs >= this.#nextNs) this.#fire();
    else world.at(this.#nextNs, this.#fire);
  }

  readonly #fire = (): void => {
    const nowNs = this.core.machine.world.nowNs();
    this.#nextNs = nowNs + this.moderation.gapAfter(nowNs);
    for (let work; (work = this.#held.shift());) super.accept(work);
  };
}

export class Core implements Gauge, CpuAccount {
  readonly machine: Machine;
  readonly application: Thread;
  /** The transport's own thread: a kernel worker, or a poller. */
  readonly worker: Thread;
  readonly adapterInterrupt: ModeratedInterrupt;
  readonly driveInterrupt: Thread;
  busyNs = 0;
  readonly claimsNs: number[] = [];
  readonly #pauses: Pauses;
  readonly #waiting = new Fifo<Thread>();
  #running: Thread | undefined;
  #turnEndsNs = 0;
  #owedNs = 0;
  /** When a core that has no more work queued is done with what it owed. */
  #paidAtNs = 0;

  constructor(machine: Machine, pauses: Pauses) {
    const { stack } = machine;
    this.machine = machine;
    this.#pauses = pauses;
    this.application = new Thread(this, stack.wakeUpNs + stack.systemCallNs);
    this.worker = new Thread(this, stack.wakeUpNs);
    this.adapterInterrupt = new ModeratedInterrupt(this, stack.interruptNs);
    this.driveInterrupt = new Thread(this, stack.driveInterruptNs);
  }

  /** Where the completions of an adapter that does the transport's work are taken. */
  get completions(): Thread {
    return this.machine.isPolled ? this.worker : this.adapterInterrupt;
  }

  wake(thread: Thread): void {
    thread.isAwake = true;
    if (this.#running) {
      this.#waiting.push(thread);
      return;
    }
    this.machine.runningCores++;
    const stillBusyNs = this.#paidAtNs - this.machine.world.nowNs();
    this.#switchTo(thread, stillBusyNs > 0 ? stillBusyNs : this.machine.stack.idleExitNs);
  }

  /** More work by the code that is running. It holds up what the core does next, and nothing else. */
  spend(costNs: number): void {
    const durationNs = this.machine.durationOf(costNs);
    this.busyNs += durationNs;
    this.#owedNs += durationNs;
  }

  #switchTo(thread: Thread, delayNs: number): void {
    this.#running = thread;
    this.#turnEndsNs = this.machine.world.nowNs() + this.machine.stack.turnNs;
    this.#start(thread, thread.wakeUpNs, delayNs);
  }

  #start(thread: Thread, extraNs: number, delayNs: number): void {
    const work = thread.queue.shift()!;
    const costNs = typeof work.costNs === "number" ? work.costNs : work.costNs();
    if (typeof work.costNs === "number") claim(this, work.journey, costNs);
    const durationNs = this.machine.durationOf(costNs + extraNs);
    this.busyNs += durationNs;
    const { world } = this.machine;
    const nowNs = world.nowNs();
    const takesNs = this.#owedNs + delayNs + durationNs;
    world.schedule(takesNs + this.#pauses.delayOf(nowNs, nowNs + takesNs), this.#finish, work);
    this.#owedNs = 0;
  }

  #rest(): void {
    this.#running = undefined;
    this.machine.runningCores--;
    this.#paidAtNs = this.machine.world.nowNs() + this.#owedNs;
    this.#owedNs = 0;
  }

  readonly #finish = (work: Work): void => {
    const { machine } = this;
    const thread = this.#running!;
    machine.currentCore = this;
    machine.lastRanAt = machine.world.steps;
    machine.world.perform(work);

    const mustYield = this.#waiting.length > 0 && machine.world.nowNs() >= this.#turnEndsNs;
    if (thread.queue.length > 0 && !mustYield) {
      this.#start(thread, 0, 0);
      return;
    }
    if (thread.queue.length > 0) this.#waiting.push(thread);
    else thread.isAwake = false;
    const next = this.#waiting.shift();
    if (next) this.#switchTo(next, 0);
    else this.#rest();
  };
}

/** In a virtual machine, interrupts cost more, and so does waking a core. A poller's never halts. */
function inGuest(stack: StackProfile): StackProfile {
  const { interruptNs, driveInterruptNs, idleExitNs, guestInterruptNs, guestIdleExitNs } = stack;
  return {
    ...stack,
    interruptNs: interruptNs + guestInterruptNs,
    driveInterruptNs: driveInterruptNs && driveInterruptNs + guestInterruptNs,
    idleExitNs: idleExitNs && idleExitNs + guestIdleExitNs,
  };
}

/** A host, or one controller of a target: its cores, and the software stack that runs on them. */
export class Machine {
  readonly world: World;
  readonly place: Place;
  readonly scenario: MachineScenario;
  readonly stack: StackProfile;
  /** The leg of an I/O while it is here. */
  readonly leg: Leg;
  /** The core whose work ended last, and on which any protocol code now running therefore runs. */
  currentCore: Core;
  /** The number of the step in which that was. */
  lastRanAt = 0;
  runningCores = 0;
  readonly #role: "host" | "target";
  readonly #cores: (Core | undefined)[] = [];
  readonly #slowdown: number;
  readonly #random: Random;
  readonly #pauseRandom: Random;

  constructor(world: World, role: "host" | "target", scenario: MachineScenario, place: Place) {
    const own = world.profiles.stacks[scenario.stack];
    const stack = scenario.virtual ? inGuest(own) : own;
    this.world = world;
    this.place = place;
    this.scenario = scenario;
    this.stack = stack;
    this.leg = Leg[role];
    this.#role = role;
    this.#random = world.newRandom();
    this.#pauseRandom = world.newRandom();
    // Only part of a cost follows the clock; the rest is spent waiting for memory.
    const byClock = 1 + stack.clockSensitivity * (stack.referenceGhz / scenario.ghz - 1);
    const byNuma = scenario.numa === "remote" ? stack.remoteNumaFactor : 1;
    this.#slowdown = byClock * byNuma * scenario.cpuFactor;
    this.currentCore = this.core(0);
  }

  /** Whether it looks for its devices' completions, and so needs no interrupt for them. */
  get isPolled(): boolean {
    return this.scenario.stack !== "kernel";
  }

  /** Indexes wrap around, so that a count can deal things out to the cores. */
  core(index: number): Core {
    let core = this.#cores[index % this.scenario.cores];
    if (!core) {
      const pauses = new Pauses(this.stack, this.#pauseRandom);
      core = this.#cores[index % this.scenario.cores] = new Core(this, pauses);
      this.world.gauges.add(`${this.#role}-cpu`, core, this.place);
      this.world.cpuAccounts.add(this.#role, core);
    }
    return core;
  }

  /** How long a profile's cost takes here, this time. */
  durationOf(costNs: number): number {
    const { spread, contention } = this.stack;
    // The chance that another core was the last to touch what they share.
    const byOthers = 1 + contention * (1 - 1 / (this.runningCores || 1));
    return costNs * this.#slowdown * byOthers * (1 - spread + spread * exponential(this.#random));
  }
}
