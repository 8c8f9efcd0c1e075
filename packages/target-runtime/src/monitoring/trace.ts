import type { TraceFilter } from "@nvmeof/config";
import type { WatchedCommand } from "@nvmeof/controller";
import { type PortDescription, Status, statusCode } from "@nvmeof/nvme";
import type { Random } from "@nvmeof/wire";
import type { CommandEvent } from "./events.js";

/** `count`: it has shown as many as it was asked for. `closed`: the target has closed. */
export type TraceEnd = "count" | "stopped" | "closed";

/** It is called in the middle of the target's work, so it must only take note, and never throw. */
export interface TraceReader {
  /** A command matches. `describe` works only during the call, and a reader that is full skips it. */
  take(describe: () => CommandEvent): void;
  end(reason: TraceEnd): void;
}

/** One reader's choice among the commands. */
export class Trace<Reader = TraceReader> {
  readonly reader: Reader;
  readonly #filter: TraceFilter;
  readonly #port: PortDescription | undefined;
  readonly #random: Random;
  /** Below zero while matches are being skipped. */
  #shown: number;

  constructor(
    filter: TraceFilter,
    port: PortDescription | undefined,
    random: Random,
    reader: Reader,
  ) {
    this.reader = reader;
    this.#filter = filter;
    this.#port = port;
    this.#random = random;
    this.#shown = -(filter.skip ?? 0);
  }

  get isUsedUp(): boolean {
    return this.#shown === this.#filter.count;
  }

  shows(watched: WatchedCommand): boolean {
    const { chance = 1 } = this.#filter;
    if (!this.#isFromThere(watched) || !this.#isOfThatKind(watched)) return false;
    if (!this.#endedThatWay(watched)) return false;
    return (chance === 1 || this.#random.fraction() < chance) && ++this.#shown > 0;
  }

  #isFromThere({ queue: { path, qid } }: WatchedCommand): boolean {
    const { hostnqn = path.hostnqn, subnqn = path.subnqn, queue = qid } = this.#filter;
    if (hostnqn !== path.hostnqn || subnqn !== path.subnqn) return false;
    return (this.#port ?? path.port) === path.port && (queue === "io" ? qid > 0 : queue === qid);
  }

  #isOfThatKind(watched: WatchedCommand): boolean {
    const { command, isIo } = watched;
    const { fctype, opcode, nsid, lba } = this.#filter;
    if (command.isFabrics) {
      return !opcode && !nsid && !lba && (fctype ?? command.fctype) === command.fctype;
    }
    if (fctype !== undefined || (nsid ?? command.nsid) !== command.nsid) return false;
    if (opcode && (opcode.isAdmin === isIo || opcode.code !== command.opcode)) return false;
    return (
      !lba ||
      watched.ranges.some(({ slba, blocks }) => slba <= lba.last && slba + blocks > lba.first)
    );
  }

  #endedThatWay({ status }: WatchedCommand): boolean {
    const wanted = this.#filter.status;
    if (wanted === undefined) return true;
    if (status === undefined) return wanted === "unanswered";
    return wanted === "error" ? status !== Status.success : wanted === statusCode(status);
  }
}
