/** The name server's requests and replies, and a port's side of them. */

import { defineLayout, octets, type Task, u16be, u24be, u8, viewOf } from "@nvmeof/wire";
import { failure } from "./failures.js";
import { FrameType, Routing } from "./frame.js";
import { decodeWhole, RejectReason, type Service } from "./link-services.js";
import type { RemotePort } from "./remote-port.js";

export const COMMON_TRANSPORT: Service = {
  type: FrameType.commonTransport,
  request: Routing.serviceRequest,
  reply: Routing.serviceReply,
};

export const CtHeader = defineLayout(16, {
  revision: u8(0),
  gsType: u8(4),
  gsSubtype: u8(5),
  code: u16be(8),
  reason: u8(13),
  explanation: u8(14),
});

/** The directory service's name server. */
export const NAME_SERVICE = { revision: 1, gsType: 0xfc, gsSubtype: 0x02 } as const;

export const NameCode = {
  gffId: 0x011f,
  gidFt: 0x0171,
  rftId: 0x0217,
  rffId: 0x021f,
  reject: 0x8001,
  accept: 0x8002,
} as const;

/** Why the name server was unable to do what a request asked. */
export const NameExplanation = {
  none: 0x00,
  unknownPort: 0x01,
  noSuchType: 0x07,
  accessDenied: 0x10,
} as const;

export const RegisterTypes = defineLayout(36, { portId: u24be(1), types: octets(4, 32) });
export const RegisterFeatures = defineLayout(8, { portId: u24be(1), features: u8(6), type: u8(7) });
export const TypeQuery = defineLayout(4, { type: u8(3) });
/** The subject of a query, or one entry of a list. */
export const PortEntry = defineLayout(4, { control: u8(0), portId: u24be(1) });
export const LAST_ENTRY = 0x80;

/** A table of big-endian words that has `bits` for each FC-4 type, from the low end of each word. */
class TypeTable {
  readonly bytes: number;
  readonly #bits: number;

  constructor(bits: number) {
    this.bytes = (256 * bits) / 8;
    this.#bits = bits;
  }

  get(table: Uint8Array, type: number): number {
    const bit = type * this.#bits;
    return (viewOf(table).getUint32((bit >> 5) * 4) >>> (bit & 31)) & ((1 << this.#bits) - 1);
  }

  set(table: Uint8Array, type: number, value: number): Uint8Array {
    const bit = type * this.#bits;
    const view = viewOf(table);
    const change = (value & ((1 << this.#bits) - 1)) ^ this.get(table, type);
    view.setUint32((bit >> 5) * 4, view.getUint32((bit >> 5) * 4) ^ (change << (bit & 31)));
    return table;
  }
}

export const TYPES = new TypeTable(1);
export const FEATURES = new TypeTable(4);

export function encodeCt(code: number, body: Uint8Array): Uint8Array {
  return Buffer.concat([CtHeader.encode({ ...NAME_SERVICE, code }), body]);
}

/** The body of the accept, or undefined for a reject. */
function* ask(server: RemotePort, code: number, body: Uint8Array): Task<Uint8Array | undefined> {
  const reply = yield* server.request(COMMON_TRANSPORT, encodeCt(code, body));
  const isAccepted = decodeWhole(CtHeader, reply)?.code === NameCode.accept;
  return isAccepted ? reply.subarray(CtHeader.size) : undefined;
}

/** Tells the name server of an FC-4 type that our port has, and of its features. */
export function* register(server: RemotePort, type: number, features: number): Task<void> {
  const portId = server.localId;
  const types = TYPES.set(new Uint8Array(TYPES.bytes), type, 1);
  const isRegistered =
    (yield* ask(server, NameCode.rftId, RegisterTypes.encode({ portId, types }))) &&
    (yield* ask(server, NameCode.rffId, RegisterFeatures.encode({ portId, features, type })));
  if (!isRegistered) throw failure("refused", "the name server refused to register this port");
}

/** The first other port in our zones that has all of `features` for `type`. */
export function* lookUp(
  server: RemotePort,
  type: number,
  features: number,
): Task<number | undefined> {
  const list = (yield* ask(server, NameCode.gidFt, TypeQuery.encode({ type }))) ?? new Uint8Array();
  for (let at = 0; at + PortEntry.size <= list.length; at += PortEntry.size) {
    const { portId } = PortEntry.decode(list, at);
    if (portId === server.localId) continue;
    const table = yield* ask(server, NameCode.gffId, PortEntry.encode({ portId }));
    const found = table?.length === FEATURES.bytes ? FEATURES.get(table, type) : 0;
    if ((found & features) === features) return portId;
  }
  return undefined;
}

/** Whether the name server says that it has no such port. Any other refusal proves nothing. */
export function* isGone(server: RemotePort, portId: number): Task<boolean> {
  const request = encodeCt(NameCode.gffId, PortEntry.encode({ portId }));
  const header = decodeWhole(CtHeader, yield* server.request(COMMON_TRANSPORT, request));
  return (
    header?.code === NameCode.reject &&
    header.reason === RejectReason.unable &&
    header.explanation === NameExplanation.unknownPort
  );
}
