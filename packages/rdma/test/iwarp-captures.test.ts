// Linux's siw on both sides, as recorded in `captures/`.

import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { payloadOf } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { FpduWriter } from "../dist/iwarp/fpdu-writer.js";
import { FrameReader } from "../dist/iwarp/frame-reader.js";
import * as mpa from "../dist/iwarp/mpa-frame.js";
import * as segment from "../dist/iwarp/segment.js";

/** The payloads of each direction of each TCP connection, in order. */
function streamsIn(name) {
  const file = gunzipSync(readFileSync(new URL(`captures/${name}`, import.meta.url)));
  const streams = new Map();
  for (let at = 24; at < file.length; at += 16 + file.readUInt32LE(at + 8)) {
    const ip = file.subarray(at + 30);
    if (file.readUInt16BE(at + 28) !== 0x800 || ip[9] !== 6) continue;
    const tcp = ip.subarray(20, ip.readUInt16BE(2));
    const ports = tcp.readUInt32BE(0);
    if (!streams.has(ports)) streams.set(ports, new Map());
    // By sequence number, so that a segment that was sent again counts once.
    const data = tcp.subarray((tcp[12] >> 4) * 4);
    if (data.length > 0) streams.get(ports).set(tcp.readUInt32BE(4), data);
  }
  return [...streams].map(([ports, segments]) => ({
    key: (ports & 0xffff) === 4420 ? mpa.MpaKey.request : mpa.MpaKey.reply,
    pieces: [...segments.values()],
  }));
}

/** The MPA frame of a stream, and its messages, each with its first segment's header. */
function decode({ key, pieces }) {
  const decoded = { frame: undefined, messages: [], segments: 0, goodCrcs: 0 };
  const reader = new FrameReader();
  let message;
  const fpdus = {
    prefixBytes: segment.LENGTH_BYTES,
    measure: segment.fpduBytesAt,
    onFrame(bytes, at) {
      const header = new segment.SegmentHeader();
      expect(header.decode(bytes, at)).toBe(true);
      const start = at + header.headerBytes;
      if (!message) decoded.messages.push((message = { header, chunks: [] }));
      message.chunks.push(Buffer.from(bytes.subarray(start, start + header.dataBytes)));
      if (header.isLast) message = undefined;
      decoded.segments++;
      if (segment.hasGoodCrc(bytes, at)) decoded.goodCrcs++;
      return true;
    },
  };
  reader.handler = {
    prefixBytes: mpa.MPA_HEADER_BYTES,
    measure: (bytes, at) => mpa.measureMpaFrame(bytes, at, key),
    onFrame(bytes, at) {
      decoded.frame = mpa.decodeMpaFrame(bytes, at);
      reader.handler = fpdus;
      return true;
    },
  };
  for (const piece of pieces) reader.push(piece);
  return decoded;
}

function encode({ frame, messages }) {
  const out = [mpa.encodeMpaFrame(frame)];
  const stream = {
    write: (bytes) => out.push(Buffer.from(bytes)),
    send: ({ chunks }) => out.push(...chunks),
  };
  // What siw makes of an MSS of 1448.
  const writer = new FpduWriter(stream, frame.crc, 1448);
  for (const { header, chunks } of messages) {
    const { opcode, stag, taggedOffset, queue } = header;
    const body =
      opcode === segment.RdmapOpcode.readRequest
        ? segment.encodeReadRequest(segment.decodeReadRequest(chunks[0], 0))
        : Buffer.concat(chunks);
    if (header.isTagged) writer.tagged(opcode, stag, taggedOffset, payloadOf(body));
    else writer.untagged(opcode, queue, stag, payloadOf(body));
  }
  return Buffer.concat(out);
}

describe.each([
  ["iwarp.pcap.gz", false],
  ["iwarp-crc.pcap.gz", true],
])("%s", (name, crc) => {
  const streams = streamsIn(name);

  it("decodes into the 353 segments that tshark finds, with CRCs as agreed", () => {
    const decoded = streams.map(decode);
    const total = (field) => decoded.reduce((sum, each) => sum + each[field], 0);
    expect([streams.length, total("segments"), total("goodCrcs")]).toEqual([6, 353, crc ? 353 : 0]);
    expect(decoded[0].frame).toMatchObject({
      revision: 2,
      crc,
      markers: false,
      enhancement: { ird: 128, ord: 0, opening: 0 },
    });
  });

  it("comes out the same when its messages are cut and framed anew", () => {
    for (const stream of streams) {
      expect(encode(decode(stream)).toString("hex")).toBe(
        Buffer.concat(stream.pieces).toString("hex"),
      );
    }
  });
});
