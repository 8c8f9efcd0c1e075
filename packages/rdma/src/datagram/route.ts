import type { Capture, SocketAddress } from "@nvmeof/wire";
import {
  decodeCmPacket,
  type Envelope,
  envelopeFor,
  frameOf,
  ICRC_BYTES,
  type Opened,
  OWN_AGENT,
  type Packet,
  packetBytes,
  readPacket,
  ROCE_UDP_PORT,
  writePacket,
} from "../infiniband/index.js";

/** The framings that a UDP socket can carry. */
export type DatagramFraming = "roce-v2" | "infiniband";

/** One direction between two sockets: its packets as datagrams, captured if that is asked for. */
export class Route {
  readonly #envelope: Envelope;
  readonly #capture: Capture | undefined;
  /** Wireshark knows RoCEv2 by its port, so a capture shows that in place of one chosen for it. */
  readonly #shown: Envelope | undefined;
  /** How rewritten addresses put off the invariant CRC (ICRC), once that has been confirmed. */
  #skew: number | undefined;
  /** The skew of the last connection management (CM) message, and its sequence number. */
  #suspect: { readonly skew: number; readonly psn: number } | undefined;

  constructor(
    { framing, capture }: { framing: DatagramFraming; capture: Capture | undefined },
    source: SocketAddress,
    destination: SocketAddress,
  ) {
    this.#envelope = envelopeFor(framing, source, destination);
    this.#capture = capture;
    const isKnown = [source.port, destination.port].includes(ROCE_UDP_PORT);
    if (capture && framing === "roce-v2" && !isKnown) {
      this.#shown = envelopeFor(framing, source, { ...destination, port: ROCE_UDP_PORT });
    }
  }

  get isRewritten(): boolean {
    return this.#skew !== undefined;
  }

  datagramBytes(packet: Packet): number {
    return packetBytes(packet) + this.#envelope.extraBytes;
  }

  seal(packet: Packet, datagram: Uint8Array): void {
    writePacket(packet, datagram, this.#envelope.packetAt);
    this.#envelope.seal(datagram);
    this.#capture?.record(
      this.#shown ? frameOf(this.#shown, packet) : this.#envelope.frame(datagram),
    );
  }

  firstLengthIn(train: Uint8Array): number {
    return this.#envelope.firstLengthIn(train, this.#skew);
  }

  open(datagram: Uint8Array): Packet | undefined {
    const opened = this.#envelope.open(datagram) ?? this.#openRewritten(datagram);
    this.#capture?.record(
      this.#shown && opened
        ? frameOf(this.#shown, opened.packet, opened.marks)
        : this.#envelope.frame(datagram, opened?.marks),
    );
    return opened?.packet;
  }

  /**
   * NAT or a relay changes addresses that the ICRC covers, which stops RoCE. Between two copies of
   * this stack it need not: two CM messages that are off by the same skew show that it is the
   * route's doing, and from then on the ICRC is checked with that skew.
   */
  #openRewritten(datagram: Uint8Array): Opened | undefined {
    const packet = readPacket(datagram, 0, datagram.length - ICRC_BYTES);
    const skew = packet && this.#envelope.skewOf?.(datagram);
    if (!packet || skew === undefined) return undefined;
    if (skew !== this.#skew && decodeCmPacket(packet)?.agent === OWN_AGENT) {
      const { psn } = packet;
      if (skew === this.#suspect?.skew && psn !== this.#suspect.psn) this.#skew = skew;
      this.#suspect = { skew, psn };
    }
    return skew === this.#skew ? { packet } : undefined;
  }
}
