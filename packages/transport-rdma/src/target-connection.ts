import {
  Command,
  COMMAND_BYTES,
  type Completion,
  type DataCallback,
  type FabricsPort,
  ipTransportAddress,
  type QueueLink,
  type TargetQueue,
} from "@nvmeof/nvme";
import {
  CompletionQueue,
  type ConnectRequest,
  type Ending,
  type KeyTable,
  ProtectionDomain,
  type QueuePair,
  type WorkCompletion,
} from "@nvmeof/rdma";
import { type DataPool, Fifo, formatAddress, type Log, type Payload } from "@nvmeof/wire";
import { Fetcher } from "./fetcher.js";
import { AcceptData, MAX_RECEIVES } from "./private-data.js";
import type { CapsuleBuffer, ReceivePool } from "./receive-pool.js";
import { ResponseSender, type ResponseSettings } from "./response-sender.js";
import { RdmaRequest, type RequestOwner } from "./target-request.js";

export interface RdmaTargetSettings extends ResponseSettings {
  readonly log: Log;
  readonly inCapsuleBytes: number;
  /** RDMA Reads that one queue has outstanding, if the host answers as many. */
  readonly readDepth: number;
  /** What one queue may hold, each, of unsent data, of fetched data and of waiting capsules. */
  readonly budgetBytes: number;
}

/** What a command that is held back is charged: about the memory of its objects. */
const HELD_BACK_COST_BYTES = 256;

/** What the queue pairs of one listener share. */
export interface Listening {
  readonly settings: RdmaTargetSettings;
  readonly port: FabricsPort;
  readonly keys: KeyTable;
  readonly receives: ReceivePool;
  readonly data: DataPool;
}

/** What a host's connect request asks for. */
export interface QueueTerms {
  readonly qid: number;
  readonly entries: number;
}

/** The target's end of one queue pair, which is one queue. */
export class TargetConnection implements QueueLink, RequestOwner {
  readonly #listening: Listening;
  readonly #peer: string;
  readonly #pair: QueuePair;
  readonly #queue: TargetQueue;
  readonly #fetcher: Fetcher;
  readonly #sender: ResponseSender;
  /** Admin commands wait here while the link is congested. I/O commands wait in the controller. */
  readonly #heldBack = new Fifo<RdmaRequest>();
  #entriesLeft: number;
  #capsuleBytesLeft: number;
  /** The provider was refused a Receive, and holds the host back until one is posted. */
  #owesReceive = false;
  #isClosed = false;

  constructor(listening: Listening, request: ConnectRequest, { qid, entries }: QueueTerms) {
    const { clock, readDepth, budgetBytes } = listening.settings;
    this.#listening = listening;
    this.#peer = formatAddress(request.remote);
    this.#entriesLeft = entries;
    this.#capsuleBytesLeft = budgetBytes;
    const initiatorDepth = Math.min(readDepth, request.parameters.responderResources);
    const privateData = AcceptData.encode({ crqsize: Math.min(entries, MAX_RECEIVES) });
    this.#pair = request.accept(
      { privateData, initiatorDepth, responderResources: 0 },
      {
        // Nothing is ever registered in it, so no key that a host names can be right.
        domain: new ProtectionDomain(listening.keys),
        isUrgent: qid === 0,
        completions: new CompletionQueue((completion) => this.#onWork(completion)),
        takeReceive: () => this.#takeReceive(),
        onEstablished: () => undefined,
        onEnded: (ending) => this.#onEnded(ending),
      },
    );
    this.#fetcher = new Fetcher(this.#pair, listening.data, initiatorDepth, budgetBytes);
    this.#sender = new ResponseSender(this.#pair, listening.settings, () =>
      clock.defer(() => this.#resume()),
    );
    this.#queue = listening.port.accept(this, ipTransportAddress(request.local.host));
  }

  get congested(): boolean {
    return this.#sender.congested;
  }

  get heldBytes(): number {
    const left = this.#capsuleBytesLeft + this.#fetcher.bytesLeft + this.#sender.bytesLeft;
    const waiting = this.#heldBack.length * HELD_BACK_COST_BYTES;
    return 3 * this.#listening.settings.budgetBytes - left + waiting;
  }

  disconnect(manner?: "abrupt"): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#heldBack.takeAll();
    this.#pair.disconnect(manner);
    this.#queue.close();
  }

  abort(): void {
    this.disconnect("abrupt");
  }

  fetch(request: RdmaRequest, done: DataCallback): void {
    this.#fetcher.fetch(request, done);
  }

  releaseCapsule(capsule: CapsuleBuffer): void {
    this.#listening.receives.giveBack(capsule);
    this.#capsuleBytesLeft += capsule.into.length;
    this.#postOwedReceive();
  }

  respond(request: RdmaRequest, completion: Completion, payload: Payload | undefined): void {
    this.#sender.respond(request, completion, payload);
  }

  ended(request: RdmaRequest): void {
    if (request.fetchedBytes > 0) this.#fetcher.answered(request);
    this.#entriesLeft++;
    this.#postOwedReceive();
  }

  #takeReceive(): CapsuleBuffer | undefined {
    this.#owesReceive = this.#entriesLeft === 0 || this.#capsuleBytesLeft <= 0;
    if (this.#owesReceive) return undefined;
    const { receives } = this.#listening;
    this.#entriesLeft--;
    this.#capsuleBytesLeft -= receives.bufferBytes;
    return receives.take();
  }

  #postOwedReceive(): void {
    const receive = this.#owesReceive && this.#takeReceive();
    if (receive) this.#pair.postReceive(receive);
  }

  #onWork({ work, status, bytes }: WorkCompletion): void {
    // After a failure the queue pair ends, and says why.
    if (status !== "success" || this.#isClosed) return;
    if (work.opcode === "receive") this.#onCapsule(work as CapsuleBuffer, bytes);
    else if (work.opcode === "read") this.#fetcher.onRead(work);
  }

  #onCapsule(capsule: CapsuleBuffer, bytes: number): void {
    if (bytes < COMMAND_BYTES) {
      this.#endFor(`the host sent a command capsule of ${bytes} bytes`);
      return;
    }
    const request = new RdmaRequest(this, Command.decode(capsule.view, 0));
    if (request.isInCapsule) request.keep(capsule, bytes);
    else this.releaseCapsule(capsule);
    const mustWait = this.#heldBack.length > 0 || (this.congested && !this.#queue.qid);
    if (mustWait) this.#heldBack.push(request);
    else this.#queue.submit(request);
  }

  #resume(): void {
    if (this.#isClosed) return;
    while (this.#heldBack.length > 0 && !this.congested) {
      this.#queue.submit(this.#heldBack.shift()!);
    }
    this.#queue.resume();
  }

  #onEnded(ending: Ending): void {
    if (ending.kind === "failed") this.#endFor(ending.reason);
    else this.disconnect();
  }

  #endFor(reason: string): void {
    if (this.#isClosed) return;
    this.#listening.settings.log.warn({ peer: this.#peer }, `ended a queue pair: ${reason}`);
    this.disconnect();
  }
}
