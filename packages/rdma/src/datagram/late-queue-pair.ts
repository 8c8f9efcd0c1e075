import { assert } from "@nvmeof/wire";
import {
  type Ending,
  type QueuePair,
  type QueuePairSetup,
  type Receive,
  releasePayload,
  type SendWork,
} from "../verbs/index.js";

/** A queue pair whose adapter has yet to get its socket. */
export class LateQueuePair implements QueuePair {
  readonly #receives: Receive[] = [];
  #inner: QueuePair | undefined;
  #isDisconnected = false;
  #hasFailed = false;

  get state(): QueuePair["state"] {
    return this.#inner?.state ?? (this.#isDisconnected || this.#hasFailed ? "error" : "init");
  }

  start(connect: () => QueuePair): void {
    if (this.#isDisconnected) return;
    this.#inner = connect();
    for (const work of this.#receives.splice(0)) this.#inner.postReceive(work);
  }

  fail(setup: QueuePairSetup, ending: Ending): void {
    this.#hasFailed = true;
    for (const work of this.#receives.splice(0)) {
      if (!this.#isDisconnected) setup.completions.push({ work, status: "flushed", bytes: 0 });
    }
    if (!this.#isDisconnected) setup.onEnded(ending);
  }

  postReceive(work: Receive): void {
    if (this.#inner) this.#inner.postReceive(work);
    else if (this.state === "init") this.#receives.push(work);
  }

  postSend(work: SendWork): void {
    assert(this.state !== "init", "a queue pair is established before it sends");
    if (this.#inner) this.#inner.postSend(work);
    else releasePayload(work);
  }

  disconnect(): void {
    this.#isDisconnected = true;
    this.#inner?.disconnect();
  }
}
