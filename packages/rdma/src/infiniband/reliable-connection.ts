import { assert, type Clock, Fifo, type SocketAddress } from "@nvmeof/wire";
import {
  type ConnectionParameters,
  type Ending,
  type QueuePair,
  type QueuePairSetup,
  type QueuePairState,
  type Receive,
  releasePayload,
  type SendWork,
  type WorkCompletion,
} from "../verbs/index.js";
import type { Channel, Failure, Terms } from "./channel.js";
import type { InfinibandCounters, InfinibandSettings, PacketLink, PacketSource } from "./link.js";
import { type Packet, PacketOpcode } from "./packet.js";
import type { PeerWindow } from "./peer-window.js";
import { Requester } from "./requester.js";
import { Responder } from "./responder.js";

/** What a queue pair is given by its adapter. */
export interface Surroundings {
  readonly clock: Clock;
  readonly link: PacketLink;
  readonly settings: InfinibandSettings;
  readonly counters: InfinibandCounters;
}

export interface Placement {
  readonly qpn: number;
  readonly peer: SocketAddress;
  readonly peerWindow: PeerWindow;
  /** The queue pair has ended, for whatever reason. Comes before its consumer hears. */
  onStopped(): void;
}

/** A queue pair: verbs above, packets below. */
export class ReliableConnection implements QueuePair, PacketSource {
  readonly qpn: number;
  readonly peer: SocketAddress;
  peerQpn = 0;
  state: QueuePairState = "init";
  readonly #surroundings: Surroundings;
  readonly #placement: Placement;
  readonly #setup: QueuePairSetup;
  readonly #receives = new Fifo<Receive>();
  readonly #loan = { isOver: false };
  #requester: Requester | undefined;
  #responder: Responder | undefined;
  #isAwake = false;
  #isRequestersTurn = false;
  #isDisconnected = false;

  constructor(surroundings: Surroundings, placement: Placement, setup: QueuePairSetup) {
    this.qpn = placement.qpn;
    this.peer = placement.peer;
    this.#surroundings = surroundings;
    this.#placement = placement;
    this.#setup = setup;
  }

  postReceive(work: Receive): void {
    if (this.state !== "error") this.#receives.push(work);
  }

  postSend(work: SendWork): void {
    if (this.state === "ready-to-send") {
      this.#requester!.post(work);
    } else {
      assert(this.state === "error", "a queue pair is established before it sends");
      releasePayload(work);
    }
  }

  disconnect(): void {
    this.#isDisconnected = true;
    if (this.state !== "error") this.#stop().forEach(releasePayload);
  }

  /** Requests and responses take turns. */
  take(mostCount = 1): Packet | undefined {
    let packet: Packet | undefined;
    if (this.state === "error") {
      packet = this.#responder!.refusal;
      this.#responder!.refusal = undefined;
    } else {
      if (this.#isRequestersTurn) packet = this.#requester!.take(mostCount);
      const response = packet ? undefined : this.#responder!.take(mostCount);
      this.#isRequestersTurn = response !== undefined;
      packet ??= response ?? this.#requester!.take(mostCount);
    }
    this.#isAwake = packet !== undefined;
    return packet;
  }

  receive(packet: Packet): void {
    if (this.state !== "ready-to-send") return;
    const { opcode } = packet;
    if (opcode >= PacketOpcode.readResponseFirst && opcode <= PacketOpcode.acknowledge) {
      this.#requester!.onResponse(packet);
    } else {
      this.#responder!.onRequest(packet);
    }
  }

  makeReadyToReceive(terms: Terms): void {
    const { clock, settings, counters } = this.#surroundings;
    const channel: Channel = {
      clock,
      settings,
      counters,
      terms,
      domain: this.#setup.domain,
      peerWindow: this.#placement.peerWindow,
      loan: this.#loan,
      wake: () => this.#wake(),
      takeReceive: () => this.#receives.shift() ?? this.#setup.takeReceive?.(),
      complete: (completion) => this.#complete(completion),
      fail: (failure) =>
        this.end({ kind: "failed", reason: failure.reason, status: failure.status }, failure),
    };
    this.peerQpn = terms.peerQpn;
    this.#requester = new Requester(channel);
    this.#responder = new Responder(channel);
    this.state = "ready-to-receive";
  }

  makeReadyToSend(peer: ConnectionParameters): void {
    this.state = "ready-to-send";
    this.#setup.onEstablished(peer);
  }

  /** Flushes the work that is left, and tells the consumer. */
  end(ending: Ending, failure?: Failure): void {
    if (this.state === "error") return;
    for (const work of this.#stop()) {
      this.#complete({
        work,
        status: work === failure?.work ? failure.status : "flushed",
        bytes: 0,
      });
    }
    if (!this.#isDisconnected) this.#setup.onEnded(ending);
  }

  #stop(): (SendWork | Receive)[] {
    this.state = "error";
    this.#loan.isOver = true;
    const sends = this.#requester?.stop() ?? [];
    const receiving = this.#responder?.receiving;
    if (this.#responder?.refusal) this.#wake();
    this.#placement.onStopped();
    return [...sends, ...(receiving ? [receiving] : []), ...this.#receives.takeAll()];
  }

  #wake(): void {
    if (this.#isAwake) return;
    this.#isAwake = true;
    this.#surroundings.link.wake(this);
  }

  #complete(completion: WorkCompletion): void {
    releasePayload(completion.work);
    if (!this.#isDisconnected) this.#setup.completions.push(completion);
  }
}
