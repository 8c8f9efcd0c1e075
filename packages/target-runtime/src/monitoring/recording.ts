import type { NvmeTarget, WatchedCommand } from "@nvmeof/controller";
import { DSM_DEALLOCATE, FORCE_UNIT_ACCESS, IoOpcode, Status } from "@nvmeof/nvme";
import { Fifo } from "@nvmeof/wire";
import type { IologLine } from "@nvmeof/workload";
import { opcodeNameOf } from "./command-event.js";
import type { RecordingSummary } from "./events.js";
import type { TraceEnd } from "./trace.js";

/** About 30 MB. Beyond that, the command that the others wait for is left out. */
const MAX_HELD_COMMANDS = 2 ** 17;
/** A log's length has 32 bits, and a trim's may need more. */
const MAX_LINE_BYTES = 2 ** 31;

const ACTIONS: Readonly<Partial<Record<number, IologLine["action"]>>> = {
  [IoOpcode.read]: "read",
  [IoOpcode.write]: "write",
  [IoOpcode.zoneAppend]: "write",
  [IoOpcode.flush]: "sync",
  [IoOpcode.datasetManagement]: "trim",
};

/** Under the same rules as a `TraceReader`. */
export interface RecordingReader {
  take(line: IologLine): void;
  end(reason: TraceEnd, summary: RecordingSummary): void;
}

interface Held {
  readonly timeNs: number;
  /** Undefined until its blocks are known. */
  lines: IologLine[] | undefined;
}

/**
 * Turns I/O commands into the lines of an I/O log, in the order of their arrival. Most say all as they
 * arrive. The blocks of a trim or a Zone Append are known only later, so what follows one waits for it.
 */
export class Recording {
  readonly #target: NvmeTarget;
  readonly #reader: RecordingReader;
  readonly #held = new Fifo<Held>();
  /** The oldest comes first. */
  readonly #awaited = new Map<WatchedCommand, Held>();
  readonly #subsystemNumbers = new Map<string, number>();
  readonly #devices: Record<string, { subsystem: string; nsid: number }> = {};
  readonly #leftOut: Record<string, number> = {};
  #ios = 0;
  #fuaWrites = 0;

  constructor(target: NvmeTarget, reader: RecordingReader) {
    this.#target = target;
    this.#reader = reader;
  }

  get isWaiting(): boolean {
    return this.#awaited.size > 0;
  }

  commandArrived(watched: WatchedCommand, timeNs: number): void {
    const held: Held = { timeNs, lines: undefined };
    const isKnownLater = watched.range === "list" || watched.command.opcode === IoOpcode.zoneAppend;
    if (isKnownLater && ACTIONS[watched.command.opcode]) this.#awaited.set(watched, held);
    else held.lines = this.#linesOf(watched, timeNs);
    this.#held.push(held);
    if (this.#held.length > MAX_HELD_COMMANDS)
      this.commandEnded(this.#awaited.keys().next().value!);
    this.#release();
  }

  /** Also for an awaited command that is given up. */
  commandEnded(watched: WatchedCommand): void {
    const held = this.#awaited.get(watched);
    if (!held) return;
    this.#awaited.delete(watched);
    held.lines = this.#linesOf(watched, held.timeNs);
    this.#release();
  }

  end(reason: TraceEnd): void {
    for (const watched of this.#awaited.keys()) this.commandEnded(watched);
    const [ios, devices, leftOut] = [this.#ios, this.#devices, this.#leftOut];
    this.#reader.end(reason, { ios, devices, leftOut, fuaWrites: this.#fuaWrites });
  }

  #release(): void {
    while (this.#held.peek()?.lines) {
      for (const line of this.#held.shift()!.lines!) {
        this.#ios++;
        this.#reader.take(line);
      }
    }
  }

  /** None for a command that a log has no word for, or that no disk could replay. */
  #linesOf(watched: WatchedCommand, timeNs: number): IologLine[] {
    const { command, namespace, ranges, status } = watched;
    const action = ACTIONS[command.opcode];
    const isHint = action === "trim" && !(command.cdw11 & DSM_DEALLOCATE);
    const hasNoPlace = command.opcode === IoOpcode.zoneAppend && status !== Status.success;
    const fits = ranges.every(({ slba, blocks }) => slba + blocks <= namespace!.blockCount);
    const hasBlocks = action === "sync" || (ranges.length > 0 && fits && !hasNoPlace);
    if (!action || !namespace || isHint || !hasBlocks) {
      const name = opcodeNameOf(watched);
      this.#leftOut[name] = (this.#leftOut[name] ?? 0) + 1;
      return [];
    }
    if (action === "write" && command.cdw12 & FORCE_UNIT_ACCESS) this.#fuaWrites++;
    const deviceName = this.#deviceNameOf(watched.queue.path.subnqn!, namespace.nsid);
    if (action === "sync") return [{ timeNs, deviceName, action, offset: 0, length: 0 }];
    const lines: IologLine[] = [];
    for (const { slba, blocks } of ranges) {
      const end = (slba + blocks) * namespace.blockBytes;
      for (let offset = slba * namespace.blockBytes; offset < end; offset += MAX_LINE_BYTES) {
        const length = Math.min(end - offset, MAX_LINE_BYTES);
        lines.push({ timeNs, deviceName, action, offset, length });
      }
    }
    return lines;
  }

  /** As Linux would name it, but without `/dev/`, where fio would find somebody's real disk. */
  #deviceNameOf(subsystem: string, nsid: number): string {
    const numbers = this.#subsystemNumbers;
    if (!numbers.has(subsystem)) {
      for (const { nqn } of this.#target.subsystems)
        numbers.set(nqn, numbers.get(nqn) ?? numbers.size);
    }
    const name = `nvme${numbers.get(subsystem) ?? numbers.size}n${nsid}`;
    this.#devices[name] ??= { subsystem, nsid };
    return name;
  }
}
