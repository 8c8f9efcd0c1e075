import { defineLayout, u16, u32 } from "./layout.js";

const NANOSECOND_MAGIC = 0xa1b23c4d;
const LINKTYPE_ETHERNET = 1;

const FileHeader = defineLayout(24, {
  magic: u32(0),
  major: u16(4),
  minor: u16(6),
  snaplen: u32(16),
  linktype: u32(20),
});

const RecordHeader = defineLayout(16, {
  seconds: u32(0),
  nanoseconds: u32(4),
  capturedLength: u32(8),
  originalLength: u32(12),
});

/** Takes whole Ethernet frames, and stamps them with its world's time. */
export interface Capture {
  record(frame: Uint8Array): void;
}

export function pcapFileHeader(): Uint8Array {
  return FileHeader.encode({
    magic: NANOSECOND_MAGIC,
    major: 2,
    minor: 4,
    snaplen: 262_144,
    linktype: LINKTYPE_ETHERNET,
  });
}

export function pcapRecordHeader(timeMs: number, frameBytes: number): Uint8Array {
  return RecordHeader.encode({
    seconds: Math.floor(timeMs / 1000),
    nanoseconds: Math.floor((timeMs % 1000) * 1e6),
    capturedLength: frameBytes,
    originalLength: frameBytes,
  });
}
