import { readFileSync } from "node:fs";
import { crc32, gunzipSync } from "node:zlib";
import {
  CmAttribute,
  CmDreq,
  CmIds,
  CmRep,
  CmReq,
  congestionNotification,
  decodeCmPacket,
  decodeIpRequest,
  encodeCmPacket,
  encodeIpRequest,
  envelopeFor,
  FRAMING_OVERHEAD_BYTES,
  frameOf,
  Packet,
  packetBytes,
} from "@nvmeof/rdma";
import { ipFromBytes, ipToBytes, Random } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { bytesOf, sealed } from "../../../test/support/datagrams.js";

const hex = (bytes) => Buffer.from(bytes).toString("hex");

/** The RoCEv2 packets of a reference capture, each from its IP header on. */
function packetsOf(name) {
  const file = gunzipSync(readFileSync(new URL(`captures/${name}`, import.meta.url)));
  const found = [];
  for (let at = 24; at < file.length; at += 16 + file.readUInt32LE(at + 8)) {
    const frame = file.subarray(at + 16, at + 16 + file.readUInt32LE(at + 8));
    const ip = frame.subarray(14);
    const isIpv4 = frame.readUInt16BE(12) === 0x0800;
    const [udpAt, sourceAt, size] = isIpv4 ? [20, 12, 4] : [40, 8, 16];
    if (ip[isIpv4 ? 9 : 6] !== 17 || ip.readUInt16BE(udpAt + 2) !== 4791) continue;
    const [source, destination] = [0, 1].map((i) => ({
      host: ipFromBytes(ip.subarray(sourceAt + i * size, sourceAt + (i + 1) * size)),
      port: ip.readUInt16BE(udpAt + 2 * i),
    }));
    const marks = isIpv4
      ? { trafficClass: ip[1], hopLimit: ip[8] }
      : { flowLabel: ip.readUInt32BE(0) & 0xfffff, hopLimit: ip[7] };
    const envelope = envelopeFor("roce-v2", source, destination);
    found.push({ ip, marks, envelope, datagram: ip.subarray(udpAt + 8) });
  }
  return found;
}

const BODIES = { [CmAttribute.req]: CmReq, [CmAttribute.rep]: CmRep, [CmAttribute.dreq]: CmDreq };

/** The payload, through every codec that there is for it. */
function payloadAnew(packet) {
  const message = decodeCmPacket(packet);
  if (!message) return packet.payload;
  const layout = BODIES[message.attribute] ?? CmIds;
  const fields = layout.decode(message.body);
  if (layout === CmReq) fields.privateData = encodeIpRequest(decodeIpRequest(fields.privateData));
  return encodeCmPacket({ ...message, body: layout.encode(fields) }, 0).payload;
}

describe.each(["rocev2-ipv4.pcap.gz", "rocev2-ipv6.pcap.gz"])("Linux's %s", (name) => {
  const captured = packetsOf(name);

  it("decodes and encodes again unchanged, from the IP header to the ICRC", () => {
    const opcodes = new Set();
    for (const { ip, marks, envelope, datagram } of captured) {
      // IPv4's ID is not read from the capture: it comes out of the ICRC.
      const { packet, marks: solved } = envelope.open(datagram);
      const anew = { ...packet, payload: payloadAnew(packet) };
      expect(hex(frameOf(envelope, anew, { ...marks, ...solved }).subarray(14))).toBe(hex(ip));
      opcodes.add(packet.opcode);
    }
    expect(captured.length).toBeGreaterThan(500);
    expect(hex([...opcodes].sort((a, b) => a - b))).toBe("00010204060708" + "0a0c0d0e0f10111764");
  });

  it("has no packet that passes with a bit changed", () => {
    captured.forEach(({ envelope, datagram }, index) => {
      const spoiled = Buffer.from(datagram);
      spoiled[5 + ((index * 37) % (spoiled.length - 5))] ^= 1 << (index % 8);
      expect(envelope.open(spoiled)).toBeUndefined();
    });
  });
});

describe("frames", () => {
  const ends = [
    { host: "10.0.0.1", port: 4791 },
    { host: "10.0.0.2", port: 4791 },
  ];
  const payload = [Uint8Array.of(1), Uint8Array.of(2, 3)];
  const packet = Object.assign(new Packet(0x04, 0x11, 5), { payload, payloadBytes: 3 });
  const transport = "0410ffff" + "00000011" + "00000005" + "01020300";

  it("of native InfiniBand are taken with both CRCs right, and with neither wrong", () => {
    const lrh = "7012375c000e17d2";
    const write = "0a2024870087b1b3000dec2a" + "01710a1c015d400238f27a050000000e";
    const data = "bb884d85fd5cfba4728bc0690ed4";
    const open = (...parts) =>
      envelopeFor("infiniband", ...ends).open(Buffer.from(parts.join(""), "hex"));
    expect(hex(open(lrh, write, data, "0000", "9625b75a", "45fa").packet.payload[0])).toBe(data);
    // Only the VCRC covers the virtual lane.
    expect(open("0", lrh.slice(1), write, data, "0000", "9625b75a", "45fa")).toBeUndefined();
    expect(open(lrh, write, data, "0000", "9625b75b", "45fa")).toBeUndefined();
  });

  it("of native InfiniBand have the CRCs of their definitions, at every length", () => {
    const envelope = envelopeFor("infiniband", ...ends);
    const noise = new Random(1).fill(Buffer.alloc(9000));
    const short = Array.from({ length: 150 }, (_, words) => 12 + 4 * words);
    for (const length of [4124, 9000, ...short, 4096]) {
      const frame = sealed(envelope, noise.subarray(0, length));
      let vcrc = 0xffff;
      for (const byte of frame.subarray(0, -2)) {
        vcrc ^= byte;
        for (let bit = 0; bit < 8; bit++) vcrc = (vcrc >> 1) ^ (vcrc & 1 ? 0xd008 : 0);
      }
      const covered = Buffer.from(frame.subarray(0, -6));
      covered[0] |= 0xf0;
      covered[12] = 0xff;
      const found = [frame.readUInt32LE(covered.length), frame.readUInt16LE(frame.length - 2)];
      expect(found, `${length} bytes`).toEqual([crc32(covered), vcrc ^ 0xffff]);
    }
  });

  it.each(["roce-v2", "infiniband"])("of %s are told apart in a train", (framing) => {
    const envelope = envelopeFor(framing, ...ends);
    const bth = Buffer.from(transport.slice(0, 24), "hex").fill(0, 1, 2);
    for (const payloadBytes of [0, 16, 64, 1024, 4092, 4096]) {
      // Its payload is full of what could pass for the start of the next.
      const one = sealed(envelope, Buffer.alloc(bth.length + payloadBytes, bth));
      for (const train of [[one], [one, one, one], [one, sealed(envelope, bth)]]) {
        expect(envelope.firstLengthIn(Buffer.concat(train))).toBe(one.length);
      }
    }
  });

  it("of RoCEv1 have a GRH, which the ICRC covers but for its variant fields", () => {
    const frame = Buffer.from(frameOf(envelopeFor("roce-v1", ...ends), packet));
    const gids = "00000000000000000000ffff0a000001" + "00000000000000000000ffff0a000002";
    expect(hex(frame.subarray(12, -4))).toBe("8915" + "6000000000141b40" + gids + transport);
    const bth = transport.replace("00000011", "ff000011");
    const covered = Buffer.from("ff".repeat(8) + "6fffffff00141bff" + gids + bth, "hex");
    expect(frame.readUInt32LE(frame.length - 4)).toBe(crc32(covered));
  });

  it.each(Object.keys(FRAMING_OVERHEAD_BYTES))("of %s are as long as is declared", (name) => {
    const between = name.endsWith("ipv6") ? ends.map(() => ({ host: "::1", port: 1 })) : ends;
    const envelope = envelopeFor(name.replace("-ipv6", ""), ...between);
    expect(frameOf(envelope, packet)).toHaveLength(
      packetBytes(packet) + FRAMING_OVERHEAD_BYTES[name],
    );
    for (let length = 0; length < 40; length++) {
      expect(envelope.open(new Uint8Array(length))).toBeUndefined();
    }
  });

  it("include the CNP", () => {
    expect(hex(bytesOf(congestionNotification(0x123456)))).toBe(
      "8100ffff40123456" + "00".repeat(20),
    );
  });

  it.each([
    "10.1.2.3",
    "::",
    "::1",
    "fe80::",
    "2001:db8::1:0:0:1",
    "1:0:0:2::3",
    "1:0:2:3:4:5:6:7",
  ])("name %s as it was given", (host) => expect(ipFromBytes(ipToBytes(host))).toBe(host));
});
