import type { SendWork } from "../verbs/index.js";
import type { Channel } from "./channel.js";
import { Packet, PacketOpcode, packetsFor } from "./packet.js";

/** One request on a send queue, with the PSNs that it takes. They are counted without wrapping. */
export class Message {
  readonly work: SendWork;
  /** Where it starts in its work: a long Read is asked for in parts. */
  readonly offset: number;
  readonly bytes: number;
  readonly firstPsn: number;
  readonly endPsn: number;
  /** How many Reads were posted before it. */
  readonly readsBefore: number;
  next: Message | undefined;
  #chunk = 0;
  #chunkOffset = 0;

  constructor(
    work: SendWork,
    offset: number,
    bytes: number,
    place: { firstPsn: number; readsBefore: number; pathMtu: number },
  ) {
    this.work = work;
    this.offset = offset;
    this.bytes = bytes;
    this.firstPsn = place.firstPsn;
    this.endPsn = place.firstPsn + packetsFor(bytes, place.pathMtu);
    this.readsBefore = place.readsBefore;
  }

  get endsWork(): boolean {
    return this.work.opcode !== "read" || this.offset + this.bytes === this.work.into.length;
  }

  /** A Read asks for all that is left from `psn` on. */
  packetAt(psn: number, count: number, ackRequest: boolean, { terms, loan }: Channel): Packet {
    const { work } = this;
    const start = (psn - this.firstPsn) * terms.pathMtu;
    const opcode = opcodeFor(work, psn === this.firstPsn, psn === this.endPsn - 1);
    const packet = new Packet(opcode, terms.peerQpn, psn);
    packet.count = count;
    packet.ackRequest = ackRequest;
    packet.tag = work.tag;
    packet.loan = loan;
    if (work.opcode === "send") {
      packet.key = work.invalidateKey ?? 0;
    } else {
      packet.address =
        work.opcode === "read" ? work.address + BigInt(this.offset + start) : work.address;
      packet.key = work.key;
      packet.length = this.bytes - start;
    }
    if (work.opcode === "read") return packet;
    const { chunks } = work.payload;
    const bytes = (packet.payloadBytes = Math.min(count * terms.pathMtu, this.bytes - start));
    packet.payload = bytes === this.bytes ? chunks : this.#slice(chunks, start, start + bytes);
    return packet;
  }

  /** Goes on from the chunk at which the last slice ended. */
  #slice(chunks: readonly Uint8Array[], start: number, end: number): Uint8Array[] {
    if (start < this.#chunkOffset) this.#chunk = this.#chunkOffset = 0;
    const views: Uint8Array[] = [];
    while (start < end) {
      const chunk = chunks[this.#chunk]!;
      const from = start - this.#chunkOffset;
      const to = Math.min(chunk.length, end - this.#chunkOffset);
      if (from < to) {
        views.push(to - from === chunk.length ? chunk : chunk.subarray(from, to));
        start += to - from;
      }
      if (to === chunk.length) {
        this.#chunk++;
        this.#chunkOffset += chunk.length;
      }
    }
    return views;
  }
}

function opcodeFor(work: SendWork, isFirst: boolean, isLast: boolean): number {
  if (work.opcode === "read") return PacketOpcode.readRequest;
  if (work.opcode === "write") {
    if (isLast) return isFirst ? PacketOpcode.writeOnly : PacketOpcode.writeLast;
    return isFirst ? PacketOpcode.writeFirst : PacketOpcode.writeMiddle;
  }
  if (!isLast) return isFirst ? PacketOpcode.sendFirst : PacketOpcode.sendMiddle;
  if (work.invalidateKey === undefined) {
    return isFirst ? PacketOpcode.sendOnly : PacketOpcode.sendLast;
  }
  return isFirst ? PacketOpcode.sendOnlyInvalidate : PacketOpcode.sendLastInvalidate;
}
