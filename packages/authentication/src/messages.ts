/** The messages of DH-HMAC-CHAP. Each has a fixed part, which values of variable length follow. */

import { type Decoded, defineLayout, type Layout, octets, u16, u32, u8 } from "@nvmeof/wire";

/**
 * A message's first two bytes: its Authentication Type in the low, and its Identifier in the high.
 */
export const MessageKind = {
  negotiate: 0x0000,
  challenge: 0x0101,
  reply: 0x0201,
  success1: 0x0301,
  success2: 0x0401,
  failure2: 0xf000,
  failure1: 0xf100,
} as const;

/** Reason Code Explanation (RCODEEX): why a failure message ends the exchange. */
export const FailureReason = {
  wrongSecret: 1,
  protocolUnusable: 2,
  secureChannelMismatch: 3,
  hashUnusable: 4,
  groupUnusable: 5,
  incorrectPayload: 6,
  incorrectMessage: 7,
} as const;

export const DHCHAP_PROTOCOL = 1;
/** Enough for any message, with the largest hash and group. */
export const MAX_MESSAGE_BYTES = 4096;

const start = { kind: u16(0), transaction: u16(4) };

export const Header = defineLayout(8, start);
/**
 * The host opens with `napd` protocol descriptors, which follow. `scc` asks for a secure channel to
 * be concatenated to the authentication.
 */
export const Negotiate = defineLayout(8, { ...start, scc: u8(6), napd: u8(7) });
/**
 * One protocol that the host offers, with `halen` hash functions and `dhlen` Diffie-Hellman groups.
 */
export const ProtocolDescriptor = defineLayout(64, {
  authid: u8(0),
  halen: u8(2),
  dhlen: u8(3),
  hashIds: octets(4, 30),
  groupIds: octets(34, 30),
});
/** The controller's choice of hash and group. Its challenge and its Diffie-Hellman value follow. */
export const Challenge = defineLayout(16, {
  ...start,
  /** Hash Length: the bytes of a digest, and so of each challenge and response. */
  hl: u8(6),
  hashid: u8(8),
  dhgid: u8(9),
  /** The bytes of the Diffie-Hellman value, which are none in the null group. */
  dhvlen: u16(10),
  /** The Sequence Number, which the response covers. */
  seqnum: u32(12),
});
/** The host's answer. Its response, its own challenge and its Diffie-Hellman value follow. */
export const Reply = defineLayout(16, {
  ...start,
  hl: u8(6),
  /** Challenge Valid: the host wants the controller to prove itself too. */
  cvalid: u8(8),
  dhvlen: u16(10),
  seqnum: u32(12),
});
/**
 * The controller accepts the host. Its own response follows, if Response Valid (`rvalid`) is set.
 */
export const Success1 = defineLayout(16, { ...start, hl: u8(6), rvalid: u8(8) });
/** The host accepts the controller's response. */
export const Success2 = defineLayout(16, start);
export const Failure = defineLayout(8, { ...start, rcode: u8(6), rcodeex: u8(7) });

export function encodeFailure(kind: number, transaction: number, reason: number): Uint8Array {
  return Failure.encode({ kind, transaction, rcode: 1, rcodeex: reason });
}

/** This side cannot go on with the exchange. */
export class Objection extends Error {
  readonly reason: number;

  /** `what` completes "the peer …". */
  constructor(reason: number, what: string) {
    super(what);
    this.reason = reason;
  }
}

/** Takes a message apart from its start, and objects if it is too short. */
export class MessageReader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  take(length: number): Uint8Array {
    if (this.#at + length > this.#bytes.length) {
      throw new Objection(FailureReason.incorrectPayload, "sent a message that is cut short");
    }
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  decode<T>(layout: Layout<T>): T {
    return layout.decode(this.take(layout.size));
  }
}

export function checkTurn(header: Decoded<typeof Header>, kind: number, transaction: number): void {
  if (header.kind !== kind) {
    throw new Objection(FailureReason.incorrectMessage, "sent a message out of turn");
  }
  if (header.transaction !== transaction) {
    throw new Objection(FailureReason.incorrectPayload, "sent a message of another transaction");
  }
}
