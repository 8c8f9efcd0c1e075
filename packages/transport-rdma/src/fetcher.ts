import { type DataCallback, Status } from "@nvmeof/nvme";
import type { QueuePair, RdmaRead } from "@nvmeof/rdma";
import { type DataPool, Fifo } from "@nvmeof/wire";
import type { RdmaRequest } from "./target-request.js";

interface Wish {
  readonly request: RdmaRequest;
  readonly done: DataCallback;
}

interface Fetch extends RdmaRead {
  readonly into: Uint8Array<ArrayBuffer>;
  readonly done: DataCallback;
}

/**
 * Fetches write data from the host, with one RDMA Read for each command. It posts no more than
 * can go at once: a Read that waited on the send queue would hold up the responses behind it.
 */
export class Fetcher {
  readonly #pair: QueuePair;
  readonly #pool: DataPool;
  readonly #waiting = new Fifo<Wish>();
  #readsLeft: number;
  #bytesLeft: number;

  constructor(pair: QueuePair, pool: DataPool, readDepth: number, budgetBytes: number) {
    this.#pair = pair;
    this.#pool = pool;
    this.#readsLeft = readDepth;
    this.#bytesLeft = budgetBytes;
  }

  get bytesLeft(): number {
    return this.#bytesLeft;
  }

  fetch(request: RdmaRequest, done: DataCallback): void {
    if (request.command.sglLength === 0) {
      done(Status.success, new Uint8Array(0));
      return;
    }
    this.#waiting.push({ request, done });
    this.#postReads();
  }

  onRead(work: RdmaRead): void {
    const { into, done } = work as Fetch;
    this.#readsLeft++;
    done(Status.success, into);
    this.#pool.giveBack(into);
    this.#postReads();
  }

  /** A request whose data was fetched has been answered. */
  answered(request: RdmaRequest): void {
    this.#bytesLeft += request.fetchedBytes;
    this.#postReads();
  }

  #postReads(): void {
    while (this.#waiting.length > 0 && this.#readsLeft > 0 && this.#bytesLeft > 0) {
      const { request, done } = this.#waiting.shift()!;
      const { sglKey: key, sglLength } = request.command;
      request.fetchedBytes = sglLength;
      this.#bytesLeft -= sglLength;
      this.#readsLeft--;
      const into = this.#pool.take(sglLength);
      const work: Fetch = { opcode: "read", key, address: request.remoteAddress, into, done };
      this.#pair.postSend(work);
    }
  }
}
