import { Fifo, NvmeofError, type Outcome, type Task } from "@nvmeof/wire";
import type { Question } from "../evidence.js";
import type { Probe } from "../probe.js";

/** No check leaves this many messages unread, so a target that sends more is flooding it. */
const MAX_UNREAD = 1024;

/** The messages that a target has sent on one link, in order, and then the link's end. */
export class Inbox<Message> {
  readonly #probe: Probe;
  readonly #unread = new Fifo<Message>();
  #end: Error | undefined;

  constructor(probe: Probe) {
    this.#probe = probe;
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  /** Whether `take` would not have to wait. */
  get hasNews(): boolean {
    return this.#unread.length > 0 || this.hasEnded;
  }

  put(message: Message): void {
    if (this.#unread.length === MAX_UNREAD) this.end("a flood of messages that nothing asked for");
    if (!this.hasEnded) this.#unread.push(message);
    this.#probe.wake();
  }

  end(reason: string): void {
    this.#end ??= new NvmeofError("connection-lost", reason);
    this.#probe.wake();
  }

  /** Throws `NoAnswer` if the link ends first, or nothing comes in time. */
  take(question: Question): Task<Message> {
    let taken: Outcome<Message> | undefined;
    const next = (): Outcome<Message> | undefined =>
      this.#unread.length > 0
        ? { value: this.#unread.shift()! }
        : this.#end && { error: this.#end };
    return this.#probe.waitFor(question, () => (taken ??= next()));
  }

  /** All that has come and is unread. */
  takeAll(): Message[] {
    return this.#unread.takeAll();
  }
}
