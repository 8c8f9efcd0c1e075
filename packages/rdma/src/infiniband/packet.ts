/** InfiniBand's packets as the transport sees them. They are the same in every framing. */

/**
 * All but the last two belong to the reliable connection service. A message that fits one packet is
 * `only`; a longer one is a `first`, any number of `middle` packets, and a `last`.
 */
export const PacketOpcode = {
  sendFirst: 0x00,
  sendMiddle: 0x01,
  sendLast: 0x02,
  sendOnly: 0x04,
  writeFirst: 0x06,
  writeMiddle: 0x07,
  writeLast: 0x08,
  writeOnly: 0x0a,
  readRequest: 0x0c,
  readResponseFirst: 0x0d,
  readResponseMiddle: 0x0e,
  readResponseLast: 0x0f,
  readResponseOnly: 0x10,
  acknowledge: 0x11,
  sendLastInvalidate: 0x16,
  sendOnlyInvalidate: 0x17,
  datagram: 0x64,
  congestionNotification: 0x81,
} as const;

/**
 * What an acknowledgement says. The low five bits of an `ack` are a credit count, and those of
 * `receiverNotReady` are the time to wait before a retry.
 */
export const Syndrome = {
  ack: 0x00,
  receiverNotReady: 0x20,
  sequenceError: 0x60,
  invalidRequest: 0x61,
  accessError: 0x62,
} as const;

export const PSN_MASK = 0xff_ffff;
export const DEFAULT_PARTITION = 0xffff;

const NO_PAYLOAD: readonly Uint8Array[] = [];

/**
 * The fields of the Base Transport Header (BTH) and of the extended headers, and the payload. Only a
 * wire needs them as bytes. A field that the opcode's headers do not have is never looked at.
 */
export class Packet {
  readonly opcode: number;
  readonly destinationQp: number;
  /** The Packet Sequence Number, of 24 bits, by which loss and duplicates are found. */
  readonly psn: number;
  /** Solicited Event: the sender asks that the message's arrival raise an event. */
  solicited = false;
  /** The Partition Key. Only ports that share a partition may talk. */
  partition = DEFAULT_PARTITION;
  /** The responder must acknowledge this packet, and not wait to cover it with a later one. */
  ackRequest = false;
  /** With `length`, the range of remote memory in an RDMA Extended Transport Header (RETH). */
  address = 0n;
  length = 0;
  /**
   * The remote key that grants access to that range, or the one that an Invalidate Extended
   * Transport Header (IETH) ends. In a datagram it is the queue key.
   */
  key = 0;
  /** A `Syndrome`, from an ACK Extended Transport Header (AETH). */
  syndrome = 0;
  /** The Message Sequence Number in that header: how many messages the responder has completed. */
  msn = 0;
  /** The sender's queue pair, from a Datagram Extended Transport Header (DETH). */
  sourceQp = 0;
  /** Views of the sender's memory, without the padding. */
  payload = NO_PAYLOAD;
  payloadBytes = 0;
  /** How many middle packets in a row it stands for, on a link that has asked for several as one. */
  count = 1;
  /** That of the work that caused it. A response has its request's. */
  tag: unknown;
  /** Once it is over the views may change, so a packet still on its way counts as lost. */
  loan: { readonly isOver: boolean } | undefined;

  /** `psn` may be unwrapped. */
  constructor(opcode: number, destinationQp: number, psn: number) {
    this.opcode = opcode;
    this.destinationQp = destinationQp;
    this.psn = psn & PSN_MASK;
  }
}

/** RoCEv2's CNP, which tells a queue pair that its packets met congestion. */
export function congestionNotification(destinationQp: number): Packet {
  return new Packet(PacketOpcode.congestionNotification, destinationQp, 0);
}

export function copyPayload({ payload }: Packet, into: Uint8Array, at: number): void {
  for (const view of payload) {
    into.set(view, at);
    at += view.length;
  }
}

/** How far `psn` is ahead of `base`, or behind it if negative. `base` may be unwrapped. */
export const psnDistance = (psn: number, base: number): number => ((psn - base) << 8) >> 8;

/** An empty message takes one packet too. */
export const packetsFor = (bytes: number, mtu: number): number => Math.ceil(bytes / mtu) || 1;

/** How many packets go as one from `at`, in a message from `first` to `end`. Its ends go alone. */
export const countAt = (at: number, first: number, end: number, mostCount: number): number =>
  at === first ? 1 : Math.min(mostCount, end - 1 - at) || 1;
