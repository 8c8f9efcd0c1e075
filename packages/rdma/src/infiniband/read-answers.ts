import { Access, type AccessFault } from "../verbs/index.js";
import type { Channel } from "./channel.js";
import { countAt, Packet, PacketOpcode, packetsFor, psnDistance, Syndrome } from "./packet.js";

/** An ACK's credit count that says that the responder keeps none. */
export const ACK_WITHOUT_CREDITS = Syndrome.ack | 0x1f;

interface Read {
  readonly request: Packet;
  readonly msn: number;
  readonly packets: number;
  /** The packet at which the present answer began, and the one that it has reached. */
  first: number;
  next: number;
  /** How many of its packets have been sent at least once. */
  sent: number;
}

/** A responder's last Reads. Each is kept after its answer, as the peer may ask again. */
export class ReadAnswers {
  readonly #channel: Channel;
  readonly #onFault: (psn: number, fault: AccessFault) => void;
  /** A ring: Read number `n` is at `n % responderResources`. */
  readonly #reads: Read[] = [];
  #count = 0;
  /** No Read before this one has anything to send. */
  #answering = 0;

  constructor(channel: Channel, onFault: (psn: number, fault: AccessFault) => void) {
    this.#channel = channel;
    this.#onFault = onFault;
  }

  get isFull(): boolean {
    const { responderResources } = this.#channel.terms;
    if (this.#count < responderResources) return false;
    const oldest = this.#at(this.#count);
    return !oldest || oldest.sent < oldest.packets;
  }

  /** Returns how many PSNs it takes. */
  add(request: Packet, msn: number): number {
    const { pathMtu, responderResources } = this.#channel.terms;
    const packets = packetsFor(request.length, pathMtu);
    const read = { request, msn, packets, first: 0, next: 0, sent: 0 };
    this.#reads[this.#count++ % responderResources] = read;
    this.#answering = Math.max(this.#answering, this.#count - responderResources);
    return packets;
  }

  /** Answers again from the PSN of a duplicate, out of the memory that the original named. */
  repeat({ psn }: Packet): void {
    for (let number = this.#count - this.#reads.length; number < this.#count; number++) {
      const read = this.#at(number)!;
      const from = psnDistance(psn, read.request.psn);
      if (from < 0 || from >= read.next) continue;
      read.first = read.next = from;
      this.#answering = Math.min(this.#answering, number);
      return;
    }
  }

  take(mostCount: number): Packet | undefined {
    for (; this.#answering < this.#count; this.#answering++) {
      const read = this.#at(this.#answering)!;
      if (read.next === read.packets) continue;
      const packet = this.#nextPacket(read, mostCount);
      if (typeof packet !== "string") return packet;
      if (read.sent < read.packets) {
        this.#onFault(read.request.psn + read.next, packet);
        return undefined;
      }
      // The first answer did arrive, and its key has been ended since.
      read.next = read.packets;
    }
    return undefined;
  }

  #at(number: number): Read | undefined {
    return this.#reads[number % this.#channel.terms.responderResources];
  }

  #nextPacket(read: Read, mostCount: number): Packet | AccessFault {
    const { terms, counters, loan } = this.#channel;
    const { key, address, length, psn, tag } = read.request;
    const index = read.next;
    const start = index * terms.pathMtu;
    const count = countAt(index, read.first, read.packets, mostCount);
    const payloadBytes = Math.min(count * terms.pathMtu, length - start);
    const at = address + BigInt(start);
    const bytes = this.#channel.domain.resolve(key, at, payloadBytes, Access.remoteRead);
    if (typeof bytes === "string") return bytes;
    read.next += count;
    if (index < read.sent) counters.retransmittedPackets += Math.min(read.sent, read.next) - index;
    read.sent = Math.max(read.sent, read.next);
    const opcode = opcodeFor(index === read.first, read.next === read.packets);
    const packet = new Packet(opcode, terms.peerQpn, psn + index);
    packet.syndrome = ACK_WITHOUT_CREDITS;
    packet.msn = read.msn;
    packet.payload = [bytes];
    packet.payloadBytes = payloadBytes;
    packet.count = count;
    packet.tag = tag;
    packet.loan = loan;
    return packet;
  }
}

function opcodeFor(isFirst: boolean, isLast: boolean): number {
  if (isLast) return isFirst ? PacketOpcode.readResponseOnly : PacketOpcode.readResponseLast;
  return isFirst ? PacketOpcode.readResponseFirst : PacketOpcode.readResponseMiddle;
}
