import { QueuePriority } from "@nvmeof/nvme";
import { Fifo } from "@nvmeof/wire";

/** An I/O queue, as the arbiter sees it. */
export interface Contender {
  readonly priority: number;
  /** It has a command waiting, and may start it. */
  readonly isReady: boolean;
  /** The arbiter's own mark. */
  isScheduled: boolean;
  startNext(): void;
}

const UNLIMITED_BURST = 7;
const WEIGHTED_CLASSES = [QueuePriority.high, QueuePriority.medium, QueuePriority.low];

/**
 * Picks the I/O queue whose command starts next, when they cannot all start at once. Only queues
 * with waiting commands are ever looked at. The admin queue never waits, so it is not here.
 */
export class Arbiter {
  /** Weighted round-robin with an urgent class; otherwise plain round-robin. */
  weighted = false;
  readonly #maxActive: number;
  /** By priority. Under round-robin, every queue stands in the first. */
  readonly #classes = [0, 1, 2, 3].map(() => ({
    queues: new Fifo<Contender>(),
    weight: 1,
    credits: 0,
    /** Commands that the queue at the front has started in this turn. */
    started: 0,
  }));
  #burst = 1;
  #scheduled = 0;
  #active = 0;
  #held = false;
  #idleWaiters: (() => void)[] = [];

  constructor(maxActive: number) {
    this.#maxActive = maxActive;
  }

  /** Nothing is ahead of a command that arrives now. */
  get isClear(): boolean {
    return !this.#held && this.#scheduled === 0 && this.#active < this.#maxActive;
  }

  /** Takes the Arbitration feature's dword, whose weights are zero-based. */
  configure(dword: number): void {
    this.#burst = (dword & 7) === UNLIMITED_BURST ? Infinity : 2 ** (dword & 7);
    this.#classes[QueuePriority.low]!.weight = ((dword >>> 8) & 0xff) + 1;
    this.#classes[QueuePriority.medium]!.weight = ((dword >>> 16) & 0xff) + 1;
    this.#classes[QueuePriority.high]!.weight = (dword >>> 24) + 1;
  }

  /** `queue` may have become ready. */
  schedule(queue: Contender): void {
    if (!queue.isScheduled && queue.isReady) {
      queue.isScheduled = true;
      this.#scheduled++;
      this.#classes[this.weighted ? queue.priority : 0]!.queues.push(queue);
    }
    this.#run();
  }

  /** Starts nothing until `submit` has returned, so that all that it submits competes. */
  batch(submit: () => void): void {
    this.#held = true;
    submit();
    this.#held = false;
    this.#run();
  }

  /**
   * A command is now at a store. One that waits for the host's data does not count, since that
   * data may stand in a stream behind commands that wait here.
   */
  commandActive(): void {
    this.#active++;
  }

  commandEnded(): void {
    this.#active--;
    this.#run();
  }

  /** Calls back when no command is at a store. */
  whenIdle(done: () => void): void {
    if (this.#active === 0) done();
    else this.#idleWaiters.push(done);
  }

  #run(): void {
    if (this.#held) return;
    this.#held = true;
    while (this.#scheduled > 0 && this.#active < this.#maxActive) this.#serve(this.#nextClass());
    this.#held = false;
    if (this.#active === 0 && this.#idleWaiters.length > 0) {
      for (const done of this.#idleWaiters.splice(0)) done();
    }
  }

  #nextClass(): number {
    if (this.#classes[QueuePriority.urgent]!.queues.length > 0) return QueuePriority.urgent;
    for (;;) {
      for (const priority of WEIGHTED_CLASSES) {
        const { queues, credits } = this.#classes[priority]!;
        if (queues.length > 0 && credits > 0) return priority;
      }
      for (const each of this.#classes) each.credits = each.weight;
    }
  }

  #serve(priority: number): void {
    const turn = this.#classes[priority]!;
    const queue = turn.queues.peek()!;
    if (queue.isReady) {
      if (priority !== QueuePriority.urgent) turn.credits--;
      turn.started++;
      queue.startNext();
    }
    const hasMore = queue.isReady;
    if (hasMore && turn.started < this.#burst) return;
    turn.started = 0;
    turn.queues.shift();
    if (hasMore) {
      turn.queues.push(queue);
    } else {
      queue.isScheduled = false;
      this.#scheduled--;
    }
  }
}
