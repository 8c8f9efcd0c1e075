/** The request and the reply that turn a stream into an iWARP one: RFC 5044, and RFC 6581. */

import { defineLayout, text, u16be, u8 } from "@nvmeof/wire";

export const MpaKey = { request: "MPA ID Req Frame", reply: "MPA ID Rep Frame" } as const;

const Flag = { markers: 0x80, crc: 0x40, reject: 0x20, enhanced: 0x10 } as const;
const MAX_PRIVATE_BYTES = 512;

const Header = defineLayout(20, {
  key: text(0, 16, " "),
  flags: u8(16),
  revision: u8(17),
  length: u16be(18),
});
export const MPA_HEADER_BYTES = Header.size;

/** Each has two flags above its 14 bits. */
const Depths = defineLayout(4, { ird: u16be(0), ord: u16be(2) });
const MAX_DEPTH = 0x3fff;

/** With `peerToPeer`, the initiator begins with one of these messages, of no length. */
export const Opening = { peerToPeer: 8, send: 4, write: 2, read: 1 } as const;

/** What revision 2 puts before the consumer's private data. */
export interface Enhancement {
  /** Inbound RDMA Read Queue Depth: how many Reads the sender answers at once. */
  readonly ird: number;
  /** Outbound RDMA Read Queue Depth: how many Reads it has outstanding at once. */
  readonly ord: number;
  /** Bits of `Opening`. */
  readonly opening: number;
}

export interface MpaFrame {
  readonly key: string;
  readonly revision: number;
  readonly markers: boolean;
  readonly crc: boolean;
  readonly isRejection: boolean;
  readonly enhancement: Enhancement | undefined;
  readonly privateData: Uint8Array;
}

export function encodeMpaFrame(frame: MpaFrame): Uint8Array {
  const { key, revision, enhancement, privateData } = frame;
  const flags =
    (frame.markers ? Flag.markers : 0) |
    (frame.crc ? Flag.crc : 0) |
    (frame.isRejection ? Flag.reject : 0) |
    (enhancement ? Flag.enhanced : 0);
  const depths = enhancement ? encodeEnhancement(enhancement) : new Uint8Array(0);
  const length = depths.length + privateData.length;
  return Buffer.concat([Header.encode({ key, flags, revision, length }), depths, privateData]);
}

/** The length of the frame whose header is at `at`, if it is a sound one with this key. */
export function measureMpaFrame(bytes: Uint8Array, at: number, key: string): number | undefined {
  const header = Header.decode(bytes, at);
  const least = isEnhanced(header) ? Depths.size : 0;
  const isSound = header.length >= least && header.length <= MAX_PRIVATE_BYTES;
  return header.key === key && isSound ? Header.size + header.length : undefined;
}

export function decodeMpaFrame(bytes: Uint8Array, at: number): MpaFrame {
  const header = Header.decode(bytes, at);
  const { key, flags, revision, length } = header;
  const start = at + Header.size;
  const enhancement = isEnhanced(header) ? decodeEnhancement(bytes, start) : undefined;
  const privateData = bytes.subarray(start + (enhancement ? Depths.size : 0), start + length);
  return {
    key,
    revision,
    markers: (flags & Flag.markers) !== 0,
    crc: (flags & Flag.crc) !== 0,
    isRejection: (flags & Flag.reject) !== 0,
    enhancement,
    privateData: new Uint8Array(privateData),
  };
}

function isEnhanced({ flags, revision }: { flags: number; revision: number }): boolean {
  return revision >= 2 && (flags & Flag.enhanced) !== 0;
}

function encodeEnhancement({ ird, ord, opening }: Enhancement): Uint8Array {
  return Depths.encode({
    ird: Math.min(ird, MAX_DEPTH) | ((opening >> 2) << 14),
    ord: Math.min(ord, MAX_DEPTH) | ((opening & 3) << 14),
  });
}

function decodeEnhancement(bytes: Uint8Array, at: number): Enhancement {
  const { ird, ord } = Depths.decode(bytes, at);
  return { ird: ird & MAX_DEPTH, ord: ord & MAX_DEPTH, opening: ((ird >> 14) << 2) | (ord >> 14) };
}
