/** FC-NVMe's link services: a command word, a length, and a list of tagged descriptors. */

import { decodeWhole, Routing, type Service } from "@nvmeof/fibre-channel";
import {
  defineLayout,
  type Layout,
  octets,
  text,
  u16be,
  u32be,
  u64be,
  u8,
  wordsFor,
} from "@nvmeof/wire";
import { NVME_TYPE } from "./information-units.js";

export const NVME_LS: Service = {
  type: NVME_TYPE,
  request: Routing.fc4Request,
  reply: Routing.fc4Reply,
};

/** Bits of the FC-4 features that a port registers with the name server. */
export const Feature = { target: 0x1, initiator: 0x2, discovery: 0x4 } as const;
/** Bits of the service parameters of a Process Login (PRLI): the roles that a port can play. */
export const Role = { discovery: 0x08, target: 0x10, initiator: 0x20 } as const;
/** One word longer than FCP's, for the size of a first burst. Zero says that there is none. */
export const PRLI_PAGE_BYTES = 20;

/**
 * The first byte of a link service. An association is a controller, and a connection is a queue.
 */
export const LsCode = {
  reject: 1,
  accept: 2,
  createAssociation: 3,
  createConnection: 4,
  disconnect: 5,
} as const;

const Reason = {
  logicalError: 0x03,
  unable: 0x09,
  unsupported: 0x0b,
  invalidAssociation: 0x40,
  invalidParameters: 0x42,
  insufficientResources: 0x43,
} as const;

const Explanation = {
  none: 0x00,
  invalidLength: 0x2d,
  invalidErspRatio: 0x40,
  invalidQueueId: 0x42,
  invalidQueueSize: 0x43,
} as const;

export const LsHeader = defineLayout(8, { code: u8(0), listBytes: u32be(4) });
export const DescriptorHeader = defineLayout(8, { tag: u32be(0), bodyBytes: u32be(4) });

export class Descriptor<T> {
  readonly layout: Layout<T>;
  readonly #tag: number;
  readonly #minBytes: number;

  constructor(tag: number, layout: Layout<T>, minBytes = layout.size) {
    this.layout = layout;
    this.#tag = tag;
    this.#minBytes = minBytes;
  }

  encode(values: Partial<T>): Uint8Array {
    const bytes = this.layout.encode(values);
    const bodyBytes = bytes.length - DescriptorHeader.size;
    bytes.set(DescriptorHeader.encode({ tag: this.#tag, bodyBytes }));
    return bytes;
  }

  /** The first descriptor of this kind in a request or a reply, if it is whole. */
  findIn(message: Uint8Array): T | undefined {
    const end = LsHeader.size + (decodeWhole(LsHeader, message)?.listBytes ?? 0);
    if (end > message.length) return undefined;
    let at = LsHeader.size;
    while (at + DescriptorHeader.size <= end) {
      const { tag, bodyBytes } = DescriptorHeader.decode(message, at);
      const size = DescriptorHeader.size + bodyBytes;
      if (tag === this.#tag && size >= this.#minBytes && at + size <= end) {
        return this.layout.decode(
          Buffer.concat([message.subarray(at, at + size)], this.layout.size),
        );
      }
      at += size;
    }
    return undefined;
  }
}

export const AnsweredRequest = new Descriptor(1, defineLayout(16, { code: u8(8) }));
export const Rejection = new Descriptor(
  2,
  defineLayout(16, { reason: u8(9), explanation: u8(10) }),
);

/** Hosts differ in how much padding they send after the names. */
export const CreateAssociation = new Descriptor(
  3,
  defineLayout(1016, {
    erspRatio: u16be(8),
    cntlid: u16be(48),
    sqsize: u16be(50),
    hostid: octets(56, 16),
    hostnqn: text(72, 256, "\0"),
    subnqn: text(328, 256, "\0"),
  }),
  584,
);

export const CreateConnection = new Descriptor(
  4,
  defineLayout(56, { erspRatio: u16be(8), qid: u16be(48), sqsize: u16be(50) }),
);
export const Disconnect = new Descriptor(5, defineLayout(24, {}));
export const ConnectionId = new Descriptor(6, defineLayout(16, { id: u64be(8) }));
export const AssociationId = new Descriptor(7, defineLayout(16, { id: u64be(8) }));

export function encodeLs(code: number, ...descriptors: Uint8Array[]): Uint8Array {
  const list = Buffer.concat(descriptors);
  return Buffer.concat([LsHeader.encode({ code, listBytes: list.length }), list]);
}

export function encodeDisconnect(id: bigint): Uint8Array {
  return encodeLs(LsCode.disconnect, AssociationId.encode({ id }), Disconnect.encode({}));
}

/** The association that a well-formed Disconnect names. */
export function decodeDisconnect(request: Uint8Array): bigint | undefined {
  return Disconnect.findIn(request) && AssociationId.findIn(request)?.id;
}

export function acceptLs(code: number, ...descriptors: Uint8Array[]): Uint8Array {
  return encodeLs(LsCode.accept, AnsweredRequest.encode({ code }), ...descriptors);
}

export function rejectLs(
  code: number | undefined,
  reason: keyof typeof Reason,
  explanation: keyof typeof Explanation = "none",
): Uint8Array {
  const why = { reason: Reason[reason], explanation: Explanation[explanation] };
  return encodeLs(LsCode.reject, AnsweredRequest.encode({ code }), Rejection.encode(why));
}

export function describeRejection(reply: Uint8Array): string {
  const why = Rejection.findIn(reply);
  if (!why) return "its answer is malformed";
  const { reason, explanation } = why;
  const words = explanation ? wordsFor(Explanation, explanation) : wordsFor(Reason, reason);
  return words ?? `reason ${reason}, explanation ${explanation}`;
}
