import { Command, type Completion, IoOpcode, Status, withoutMetadata } from "@nvmeof/nvme";
import { Fifo, runInBackground, type Task, until } from "@nvmeof/wire";
import { CommandError } from "./command-error.js";
import type { NamespaceInfo } from "./identify.js";
import { type CommandSink, Submission } from "./queue-pair.js";
import type { Waiting } from "./waiting-room.js";
import { ZoneChannel } from "./zone-channel.js";

/** What a Write comes to when it is sent again, after its first try has landed. */
const PAST_THE_POINTER: readonly number[] = [Status.zoneInvalidWrite, Status.zoneIsFull];

/**
 * The way to a zoned namespace. A controller may execute commands in any order, so this keeps one
 * Write outstanding in each zone. That also keeps the parts of a long write in order.
 */
export class ZonedSink implements CommandSink {
  readonly #sink: CommandSink;
  readonly #info: NamespaceInfo;
  /** For each zone that has a Write outstanding, those that wait behind it. */
  readonly #behind = new Map<number, Fifo<Waiting>>();

  constructor(sink: CommandSink, info: NamespaceInfo) {
    this.#sink = sink;
    this.#info = info;
  }

  get maxTransferBytes(): number {
    return this.#sink.maxTransferBytes;
  }

  submit(qid: number, submission: Submission): void {
    const { opcode, slba } = submission.command;
    if (opcode !== IoOpcode.write) {
      this.#sink.submit(qid, submission);
      return;
    }
    const zone = Math.floor((slba * this.#info.blockBytes) / this.#info.zoning!.zoneBytes);
    const isBusy = this.#behind.has(zone);
    if (!isBusy) this.#behind.set(zone, new Fifo());
    this.#behind.get(zone)!.push({ qid, submission });
    if (isBusy) return;
    runInBackground(this.#writeInTurn(zone));
  }

  *#writeInTurn(zone: number): Task<void> {
    const waiting = this.#behind.get(zone)!;
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const { qid, submission } = next;
      const { command, data, retriesLeft } = submission;
      const { error, completion, wasSentAgain } = yield* this.#send(
        qid,
        command,
        data,
        retriesLeft,
      );
      const isInDoubt =
        wasSentAgain && error instanceof CommandError && PAST_THE_POINTER.includes(error.status);
      if (isInDoubt && (yield* this.#hasLanded(next))) submission.done();
      else submission.done(error, completion);
    }
    this.#behind.delete(zone);
  }

  /** A completion can be lost with its path. The write took place if its data is before the pointer. */
  *#hasLanded({ qid, submission: { command, data, retriesLeft } }: Waiting): Task<boolean> {
    const { nsid, slba, blockCount, cdw10, cdw11, cdw12, cdw14, cdw15 } = command;
    try {
      const [zone] = yield* new ZoneChannel(this.#sink, qid, this.#info).report(slba, 1);
      if (!zone || (zone.writePointer ?? Infinity) < slba + blockCount) return false;
    } catch {
      // The write's own error is the one to tell of.
      return false;
    }
    const read = Command.of({ opcode: IoOpcode.read, nsid, cdw10, cdw11, cdw12, cdw14, cdw15 });
    const found = new Uint8Array(data!.length);
    const { error } = yield* this.#send(qid, read, found, retriesLeft);
    // With PRACT, the protection information that was stored is not what was sent.
    const { format, blockBytes } = this.#info;
    const dataOf = (blocks: Uint8Array): Uint8Array =>
      blocks.length === blockCount * blockBytes ? blocks : withoutMetadata(format, blocks);
    return !error && Buffer.compare(dataOf(found), dataOf(data!)) === 0;
  }

  #send(
    qid: number,
    command: Command,
    data: Uint8Array | undefined,
    retries: number,
  ): Task<Ending> {
    return until((settle) => {
      const done = (error?: Error, completion?: Completion): void => {
        const wasSentAgain = sent.retriesLeft < retries || sent.failovers > 0;
        settle({ value: { error, completion, wasSentAgain } });
      };
      const sent: Submission = new Submission(command, data, done, retries);
      this.#sink.submit(qid, sent);
    });
  }
}

interface Ending {
  readonly error: Error | undefined;
  readonly completion: Completion | undefined;
  readonly wasSentAgain: boolean;
}
