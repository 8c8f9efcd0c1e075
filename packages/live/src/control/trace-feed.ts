import type { Socket } from "node:net";
import type { CommandEvent, RecordingSummary, TraceEnd, TraceReader } from "@nvmeof/target-runtime";
import { createJSONRPCNotification } from "json-rpc-2.0";
import { lineOf } from "./lines.js";

/** What a reader may fall behind by. This holds some 20,000 commands. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
/** A write for each command would cost more than the command. A larger batch would be a pause. */
const BATCH_COMMANDS = 64;
const BATCH_MS = 10;

/** At the end of a trace that went to an I/O log: what it holds, or why there is none. */
interface Recorded {
  readonly recording?: RecordingSummary;
  readonly error?: string;
}

/** The notifications of a trace, by their methods. */
export type TraceNotification =
  | { readonly method: "trace.commands"; readonly params: { readonly commands: CommandEvent[] } }
  | { readonly method: "trace.lost"; readonly params: { readonly lost: number } }
  | { readonly method: "trace.end"; readonly params: { readonly reason: TraceEnd } & Recorded };

/** Writes a trace to a client. It never waits for the client: what does not fit is counted as lost. */
export class TraceFeed implements TraceReader {
  readonly #socket: Socket;
  readonly #onEnd: () => void;
  #batch: CommandEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  /** From when the client falls too far behind until it has caught up, so that gaps are few. */
  #isBehind = false;
  #lost = 0;

  constructor(socket: Socket, onEnd: () => void) {
    this.#socket = socket;
    this.#onEnd = onEnd;
  }

  take(describe: () => CommandEvent): void {
    if (this.#isBehind) this.#lost++;
    else if (this.#batch.push(describe()) === BATCH_COMMANDS) this.#flush();
    else this.#timer ??= setTimeout(this.#onTimer, BATCH_MS);
  }

  end(reason: TraceEnd, recorded?: Recorded): void {
    clearTimeout(this.#timer);
    this.#flush();
    this.#socket.off("drain", this.#catchUp);
    this.#catchUp();
    this.#send({ method: "trace.end", params: { reason, ...recorded } });
    this.#onEnd();
  }

  readonly #onTimer = (): void => {
    this.#timer = undefined;
    this.#flush();
  };

  #flush(): void {
    if (this.#batch.length === 0) return;
    this.#send({ method: "trace.commands", params: { commands: this.#batch } });
    this.#batch = [];
    this.#isBehind = this.#socket.writableLength > MAX_UNSENT_BYTES;
    if (this.#isBehind) this.#socket.once("drain", this.#catchUp);
  }

  readonly #catchUp = (): void => {
    if (this.#lost > 0) this.#send({ method: "trace.lost", params: { lost: this.#lost } });
    this.#isBehind = false;
    this.#lost = 0;
  };

  #send({ method, params }: TraceNotification): void {
    if (!this.#socket.writable) return;
    this.#socket.write(Buffer.from(lineOf(createJSONRPCNotification(method, params))));
  }
}
