import { type Completion, COMPLETION_BYTES, encodeCompletion, SglType } from "@nvmeof/nvme";
import type { QueuePair } from "@nvmeof/rdma";
import { type Payload, viewOf } from "@nvmeof/wire";
import type { RdmaRequest } from "./target-request.js";

/** What an unsent response is charged: about the memory of its objects. */
const RESPONSE_COST_BYTES = 256;

/** Sends read data and responses, and counts what the provider has yet to release. */
export class Responder {
  readonly #pair: QueuePair;
  readonly #onDrain: () => void;
  readonly #scratch = new Uint8Array(COMPLETION_BYTES);
  readonly #view = viewOf(this.#scratch);
  #bytesLeft: number;

  /** `onDrain` may come from inside any call to the queue pair. */
  constructor(pair: QueuePair, budgetBytes: number, onDrain: () => void) {
    this.#pair = pair;
    this.#bytesLeft = budgetBytes;
    this.#onDrain = onDrain;
  }

  get bytesLeft(): number {
    return this.#bytesLeft;
  }

  get congested(): boolean {
    return this.#bytesLeft <= 0;
  }

  respond(request: RdmaRequest, completion: Completion, data: Payload | undefined): void {
    const { sglType, sglKey: key, sglLength } = request.command;
    if (data) {
      this.#bytesLeft -= sglLength;
      const release = (): void => {
        data.release();
        this.#refund(sglLength);
      };
      const payload = { chunks: data.chunks, release };
      this.#pair.postSend({ opcode: "write", key, address: request.remoteAddress, payload });
    }
    encodeCompletion(completion, this.#view, 0);
    this.#bytesLeft -= RESPONSE_COST_BYTES;
    this.#pair.postSend({
      opcode: "send",
      payload: { chunks: [this.#scratch.slice()], release: this.#refundResponse },
      invalidateKey: sglType === SglType.keyedInvalidate && sglLength > 0 ? key : undefined,
    });
  }

  readonly #refundResponse = (): void => this.#refund(RESPONSE_COST_BYTES);

  #refund(bytes: number): void {
    const wasCongested = this.congested;
    this.#bytesLeft += bytes;
    if (wasCongested && this.#bytesLeft > 0) this.#onDrain();
  }
}
