import { AdminOpcode, Command } from "@nvmeof/nvme";
import { every, NS_PER_S, NvmeofError, runTask, type Task, type Timer } from "@nvmeof/wire";
import type { QueuePair, Submission } from "./queue-pair.js";
import type { HostSettings } from "./settings.js";

/** Bit 0 of Abort's result. */
const NOT_ABORTED = 1;

/** What a watchdog needs of its association. */
export interface Watched {
  readonly name: string;
  /** By QID. */
  readonly queues: readonly QueuePair[];
  reset(reason: Error): void;
  end(reason: Error): void;
}

export function timeoutError(name: string, what: string, afterNs: number): Error {
  return new NvmeofError("timeout", `${name} did not ${what} within ${afterNs / NS_PER_S} s`);
}

/**
 * One coarse timer that watches every command. It counts its own ticks, not the time, so a pause
 * of this process is not blamed on the controller. A late I/O is aborted, or else its controller
 * is reset. A late admin command ends the association, since an Abort would share its queue.
 */
export class Watchdog implements Timer {
  readonly #watched: Watched;
  readonly #usualTimeoutNs: number;
  readonly #periodNs: number;
  readonly #ticker: Timer;
  #isAborting = false;

  constructor(watched: Watched, { clock, timers }: HostSettings) {
    this.#watched = watched;
    this.#usualTimeoutNs = timers.ioTimeoutNs;
    this.#periodNs = Math.min(NS_PER_S, timers.ioTimeoutNs / 4, timers.keepAliveNs / 4 || Infinity);
    this.#ticker = every(clock, this.#periodNs, () => this.#tick());
  }

  cancel(): void {
    this.#ticker.cancel();
  }

  #tick(): void {
    const late: (readonly [QueuePair, Submission])[] = [];
    this.#watched.queues.forEach((pair) => {
      for (const submission of pair.outstanding) {
        if (!submission) continue;
        if (this.#isLate(submission)) late.push([pair, submission]);
        else submission.waitedTicks++;
      }
    });
    const [first] = late;
    if (!first) return;
    const error = timeoutError(this.#watched.name, "complete a command", this.#timeoutOf(first[1]));
    if (first[0].qid === 0) {
      this.#watched.end(error);
    } else if (!this.#isAborting) {
      this.#isAborting = true;
      runTask(this.#abortAll(late, error), (outcome) => {
        this.#isAborting = false;
        if ("error" in outcome) this.#watched.reset(error);
      });
    }
  }

  /** One at a time, which is within every controller's limit. Throws if one will not go. */
  *#abortAll(late: readonly (readonly [QueuePair, Submission])[], error: Error): Task<void> {
    for (const [pair, submission] of late) {
      const { cid } = submission.command;
      const isStillLate = (): boolean =>
        pair.outstanding[cid] === submission && this.#isLate(submission);
      if (!isStillLate()) continue;
      if (submission.abortedFor ?? submission.command.isFabrics) throw error;
      submission.abortedFor = error;
      const abort = Command.of({ opcode: AdminOpcode.abort, cdw10: pair.qid + cid * 0x10000 });
      const { dw0 } = yield* this.#watched.queues[0]!.execute(abort);
      if (!isStillLate()) continue;
      if (dw0 & NOT_ABORTED) throw error;
      // Its completion comes by its own queue, and may be behind.
      submission.waitedTicks = 0;
    }
  }

  #isLate(submission: Submission): boolean {
    return submission.waitedTicks * this.#periodNs >= this.#timeoutOf(submission);
  }

  #timeoutOf({ timeoutNs }: Submission): number {
    return timeoutNs ?? this.#usualTimeoutNs;
  }
}
