import { Access, type AccessFault, type Receive } from "../verbs/index.js";
import type { Channel, Failure } from "./channel.js";
import { copyPayload, Packet, PacketOpcode, PSN_MASK, psnDistance, Syndrome } from "./packet.js";
import { ACK_WITHOUT_CREDITS, ReadAnswers } from "./read-answers.js";
import { rnrCodeOf } from "./times.js";

interface Shape {
  readonly kind: "send" | "write" | "read";
  readonly isFirst: boolean;
  readonly isLast: boolean;
  readonly invalidates?: boolean;
}

/** The requests that are served. Immediate data and atomics are not. */
const SHAPES: Readonly<Record<number, Shape>> = {
  [PacketOpcode.sendFirst]: { kind: "send", isFirst: true, isLast: false },
  [PacketOpcode.sendMiddle]: { kind: "send", isFirst: false, isLast: false },
  [PacketOpcode.sendLast]: { kind: "send", isFirst: false, isLast: true },
  [PacketOpcode.sendOnly]: { kind: "send", isFirst: true, isLast: true },
  [PacketOpcode.sendLastInvalidate]: {
    kind: "send",
    isFirst: false,
    isLast: true,
    invalidates: true,
  },
  [PacketOpcode.sendOnlyInvalidate]: {
    kind: "send",
    isFirst: true,
    isLast: true,
    invalidates: true,
  },
  [PacketOpcode.writeFirst]: { kind: "write", isFirst: true, isLast: false },
  [PacketOpcode.writeMiddle]: { kind: "write", isFirst: false, isLast: false },
  [PacketOpcode.writeLast]: { kind: "write", isFirst: false, isLast: true },
  [PacketOpcode.writeOnly]: { kind: "write", isFirst: true, isLast: true },
  [PacketOpcode.readRequest]: { kind: "read", isFirst: true, isLast: true },
};

/** Carries out the peer's requests, once each and in the order of their PSNs. */
export class Responder {
  readonly #channel: Channel;
  readonly #reads: ReadAnswers;
  #expectedPsn: number;
  #msn = 0;
  /** The first packet of the message that is arriving, and how much of it has. */
  #opening: Packet | undefined;
  #offset = 0;
  /** After one NAK, all is dropped in silence until the packet that it asked for. */
  #hasSentNak = false;
  /** The ACK or NAK that is due. It is made when it is taken, so one covers many requests. */
  #syndrome: number | undefined;
  #tag: unknown;
  /** What the Send that is arriving goes into. */
  receiving: Receive | undefined;
  /** The NAK with which it ended. */
  refusal: Packet | undefined;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.#expectedPsn = channel.terms.receivePsn;
    this.#reads = new ReadAnswers(channel, (psn, fault) =>
      channel.clock.defer(() => this.#refuseAccess(fault, undefined, psn)),
    );
  }

  /** An ACK must not overtake the answers to earlier Reads. */
  take(mostCount: number): Packet | undefined {
    const response = this.#reads.take(mostCount);
    const syndrome = this.#syndrome;
    if (response || syndrome === undefined) return response;
    this.#syndrome = undefined;
    const isAck = syndrome === ACK_WITHOUT_CREDITS;
    return this.#acknowledgment(syndrome, isAck ? this.#expectedPsn - 1 : this.#expectedPsn);
  }

  onRequest(packet: Packet): void {
    const distance = psnDistance(packet.psn, this.#expectedPsn);
    if (distance === 0) {
      this.#onExpected(packet);
    } else if (distance > 0) {
      if (!this.#hasSentNak) this.#answer(Syndrome.sequenceError, packet);
    } else if (packet.opcode === PacketOpcode.readRequest) {
      this.#reads.repeat(packet);
      this.#channel.wake();
    } else if (packet.ackRequest && this.#syndrome === undefined) {
      this.#answer(ACK_WITHOUT_CREDITS, packet);
    }
  }

  #onExpected(packet: Packet): void {
    if (this.#hasSentNak && this.#syndrome !== undefined) this.#syndrome = ACK_WITHOUT_CREDITS;
    this.#hasSentNak = false;
    this.#tag = packet.tag;
    const shape = SHAPES[packet.opcode];
    const open = this.#opening && SHAPES[this.#opening.opcode]!.kind;
    const most = shape?.kind === "read" ? 0 : packet.count * this.#channel.terms.pathMtu;
    if (!shape) {
      this.#refuseRequest(`the unsupported opcode ${packet.opcode}`);
    } else if (open !== (shape.isFirst ? undefined : shape.kind)) {
      this.#refuseRequest("the packets of a message out of sequence");
    } else if (shape.isLast ? packet.payloadBytes > most : packet.payloadBytes !== most) {
      this.#refuseRequest("a packet of the wrong length");
    } else if (shape.kind === "send") {
      this.#onSend(shape, packet);
    } else if (shape.kind === "write") {
      this.#onWrite(shape, packet);
    } else {
      this.#onRead(packet);
    }
  }

  #onSend(shape: Shape, packet: Packet): void {
    const work = (this.receiving ??= this.#channel.takeReceive());
    const bytes = this.#offset + packet.payloadBytes;
    if (!work) {
      const delayCode = rnrCodeOf(this.#channel.settings.rnrDelayNs);
      this.#answer(Syndrome.receiverNotReady | delayCode, packet);
      return;
    }
    if (bytes > work.into.length) {
      const reason = `the peer sent a message of more than ${work.into.length} bytes`;
      this.#refuse(Syndrome.invalidRequest, { status: "local-length", reason, work });
      return;
    }
    const fault = shape.invalidates && this.#channel.domain.invalidate(packet.key);
    if (fault) {
      this.#refuseAccess(fault, work);
      return;
    }
    copyPayload(packet, work.into, this.#offset);
    this.#accept(shape, packet);
    if (!shape.isLast) return;
    this.receiving = undefined;
    const invalidatedKey = shape.invalidates ? packet.key : undefined;
    this.#channel.complete({ work, status: "success", bytes, invalidatedKey });
  }

  #onWrite(shape: Shape, packet: Packet): void {
    const { key, address, length } = this.#opening ?? packet;
    const end = this.#offset + packet.payloadBytes;
    const bytes = this.#channel.domain.resolve(key, address, length, Access.remoteWrite);
    if (shape.isLast ? end !== length : end >= length) {
      this.#refuseRequest("a Write of another length than it announced");
    } else if (typeof bytes === "string") {
      this.#refuseAccess(bytes);
    } else {
      copyPayload(packet, bytes, this.#offset);
      this.#accept(shape, packet);
    }
  }

  #onRead(packet: Packet): void {
    const { key, address, length } = packet;
    const bytes = this.#channel.domain.resolve(key, address, length, Access.remoteRead);
    if (this.#reads.isFull) {
      this.#refuseRequest("more Reads at once than was agreed");
    } else if (typeof bytes === "string") {
      this.#refuseAccess(bytes);
    } else {
      const packets = this.#reads.add(packet, ++this.#msn);
      this.#expectedPsn = (this.#expectedPsn + packets) & PSN_MASK;
      // Its response acknowledges all before it.
      this.#syndrome = undefined;
      this.#channel.wake();
    }
  }

  #accept({ isLast }: Shape, packet: Packet): void {
    this.#expectedPsn = (this.#expectedPsn + packet.count) & PSN_MASK;
    this.#opening = isLast ? undefined : (this.#opening ?? packet);
    this.#offset = isLast ? 0 : this.#offset + packet.payloadBytes;
    if (isLast) this.#msn++;
    if (packet.ackRequest || isLast) this.#answer(ACK_WITHOUT_CREDITS, packet);
  }

  #answer(syndrome: number, { tag }: Packet): void {
    this.#hasSentNak ||= syndrome !== ACK_WITHOUT_CREDITS;
    this.#syndrome = syndrome;
    this.#tag = tag;
    this.#channel.wake();
  }

  #acknowledgment(syndrome: number, psn: number): Packet {
    const packet = new Packet(PacketOpcode.acknowledge, this.#channel.terms.peerQpn, psn);
    packet.syndrome = syndrome;
    packet.msn = this.#msn;
    packet.tag = this.#tag;
    return packet;
  }

  #refuseRequest(what: string): void {
    const reason = `the peer sent ${what}`;
    this.#refuse(Syndrome.invalidRequest, { status: "local-protocol", reason });
  }

  #refuseAccess(fault: AccessFault, work?: Receive, psn?: number): void {
    const reason = `the peer used a key wrongly (${fault})`;
    this.#refuse(Syndrome.accessError, { status: "local-access", reason, work }, psn);
  }

  #refuse(syndrome: number, failure: Failure, psn = this.#expectedPsn): void {
    this.refusal = this.#acknowledgment(syndrome, psn);
    this.#channel.fail(failure);
  }
}
