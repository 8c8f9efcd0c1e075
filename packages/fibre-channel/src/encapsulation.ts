/** A frame as real bytes, with its CRC and the delimiter codes of RFC 3643. */

import { crc32 } from "@node-rs/crc32";
import { viewOf } from "@nvmeof/wire";
import { CRC_BYTES, Frame, FRAME_HEADER_BYTES, FrameControl } from "./frame.js";

const Sof = { initiate3: 0x2e, normal3: 0x36 } as const;
const Eof = { normal: 0x41, terminate: 0x42 } as const;
/** The CRC-32 of any bytes that end in their own. */
const CRC_RESIDUE = 0x2144df1c;

export const sofOf = (frame: Frame): number => (frame.startsSequence ? Sof.initiate3 : Sof.normal3);
export const eofOf = (frame: Frame): number => (frame.endsSequence ? Eof.terminate : Eof.normal);

/** Writes the `frame.bytes` that lie between the delimiters. */
export function writeFrame(frame: Frame, into: Uint8Array, at: number): void {
  const { payload } = frame;
  const crcAt = at + frame.bytes - CRC_BYTES;
  frame.writeHeader(into, at);
  into.set(payload, at + FRAME_HEADER_BYTES);
  for (let fill = at + FRAME_HEADER_BYTES + payload.length; fill < crcAt; fill++) into[fill] = 0;
  const crc = crc32(into.subarray(at, crcAt)) ^ (frame.isSpoiled ? 1 : 0);
  for (let i = 0; i < CRC_BYTES; i++) into[crcAt + i] = crc >>> (8 * i);
}

/** A view of what lay between two delimiters, unless it is damaged or not of class 3. */
export function readFrame(sof: number, bytes: Uint8Array, eof: number): Frame | undefined {
  if (sof !== Sof.initiate3 && sof !== Sof.normal3) return undefined;
  if (eof !== Eof.normal && eof !== Eof.terminate) return undefined;
  const end = bytes.length - CRC_BYTES - (bytes[11]! & FrameControl.fillMask);
  if (end < FRAME_HEADER_BYTES || crc32(bytes) !== CRC_RESIDUE) return undefined;
  return Frame.decode(bytes, bytes.subarray(FRAME_HEADER_BYTES, end), sof === Sof.initiate3);
}

const FCOE_ETHERTYPE = 0x8906;
/** A port's MAC address is this prefix, and then its port ID. */
const FC_MAP = [0x0e, 0xfc, 0x00];
const ETHERNET_HEADER_BYTES = 14;
const FCOE_HEADER_BYTES = 14;
/** FCoE's header with the SOF, and its trailer with the EOF. */
export const FCOE_OVERHEAD_BYTES = FCOE_HEADER_BYTES + 4;

/** The Ethernet frame that carries `frame`, without its FCS. */
export function encodeFcoe(frame: Frame): Uint8Array {
  const start = ETHERNET_HEADER_BYTES + FCOE_HEADER_BYTES;
  const bytes = new Uint8Array(ETHERNET_HEADER_BYTES + FCOE_OVERHEAD_BYTES + frame.bytes);
  bytes.set([frame.dId, frame.sId].flatMap((id) => [...FC_MAP, id >> 16, id >> 8, id]));
  viewOf(bytes).setUint16(12, FCOE_ETHERTYPE);
  bytes[start - 1] = sofOf(frame);
  writeFrame(frame, bytes, start);
  bytes[start + frame.bytes] = eofOf(frame);
  return bytes;
}
