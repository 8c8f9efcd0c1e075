// iWARP against bytes built by hand from the RFCs, with none of the product's codecs.

import { VirtualClock } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { End, parameters } from "../../../test/support/verbs-end.js";
import { crc32cByBits } from "../../../test/support/pdus.js";
import { iwarpConnector, serveIwarp } from "../dist/index.js";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const dword = (value) => value.toString(16).padStart(8, "0");
const mpa = (kind, rest) => Buffer.concat([Buffer.from(`MPA ID ${kind} Frame`), hex(rest)]);

function fpdu(ulpduHex, withCrc = false) {
  const ulpdu = hex(ulpduHex);
  const bytes = Buffer.alloc(((ulpdu.length + 5) & ~3) + 4);
  bytes.writeUInt16BE(ulpdu.length);
  ulpdu.copy(bytes, 2);
  if (withCrc) bytes.writeUInt32LE(crc32cByBits(bytes.subarray(0, -4)), bytes.length - 4);
  return bytes;
}
const untagged = (control, queue, msn, offset = 0) =>
  `${control} 00000000 ${dword(queue)} ${dword(msn)} ${dword(offset)}`;
const readRequest = (msn, { key, address }, length) =>
  `${untagged("4141", 1, msn)} 000000aa ${"00".repeat(8)} ${dword(length)} ${dword(key)}` +
  address.toString(16).padStart(16, "0");

/** A stream whose far end is the test. */
class Wire {
  local = { host: "127.0.0.1", port: 4420 };
  remote = { host: "127.0.0.1", port: 50_000 };
  congested = false;
  state = "open";
  sent = [];
  start = (receiver) => (this.receiver = receiver);
  write = (bytes) => this.sent.push(Buffer.from(bytes));
  send(payload) {
    this.lent = payload.chunks;
    this.write(Buffer.concat(payload.chunks));
    payload.release();
  }
  pause() {}
  resume() {}
  close = () => (this.state = "closed");
  abort = () => (this.state = "aborted");
  feed = (...pieces) => this.receiver.onData(Buffer.concat(pieces));
  take = () => Buffer.concat(this.sent.splice(0));
}

function listener(request, { crc = false, depth = 4 } = {}) {
  const [clock, wire, warnings] = [new VirtualClock(), new Wire(), []];
  const log = { warn: (_, message) => warnings.push(message) };
  const made = { clock, wire, warnings };
  serveIwarp({ clock, log, crc, segmentBytes: 128 }, (asked) => {
    made.end = new End((setup) => asked.accept(parameters([0xcd], depth), setup));
  })(wire);
  if (request) wire.feed(request);
  return Object.assign(made, { reply: wire.take() });
}

function dialler(reply, settings = {}) {
  const [clock, wire] = [new VirtualClock(), new Wire()];
  const dial = (settle) => clock.after(1, () => settle({ value: wire })).cancel;
  const connector = iwarpConnector(dial, { clock, crc: false, segmentBytes: 128, ...settings });
  const end = new End((setup) => connector(parameters([0xab]), setup));
  clock.advance(1);
  const request = wire.take();
  wire.feed(reply);
  return { clock, wire, end, request };
}

const REQUEST = mpa("Req", "1002 0004 0004 0004");
const REPLY = mpa("Rep", "1002 0004 0002 0004");

describe("an MPA request", () => {
  it.each([
    ["revision 1", "0001 0001 ab", "0001 0001 cd"],
    ["revision 1 with CRCs", "4001 0000", "4001 0001 cd"],
    ["revision 2, not enhanced", "0002 0000", "0002 0001 cd"],
    ["revision 2, whose IRD limits our ORD", "1002 0005 0002 0009 ab", "1002 0005 0004 0002 cd"],
    ["peer to peer with any opening", "1002 0004 c004 c004", "1002 0005 8004 8004 cd"],
    ["peer to peer with a Read", "1002 0004 8004 4004", "1002 0005 8004 4004 cd"],
    ["markers", "8001 0000", "2001 0000"],
    ["revision 3", "0003 0000", "2002 0000"],
  ])("of %s gets its reply", (_, request, expected) => {
    const { reply, wire, end } = listener(mpa("Req", request));
    expect(reply).toEqual(mpa("Rep", expected));
    expect(wire.state).toBe(end ? "open" : "closed");
  });

  it("gets CRCs that it did not ask for, if we want them", () => {
    expect(listener(mpa("Req", "0001 0000"), { crc: true }).reply[16]).toBe(0x40);
  });

  it.each([
    ["another protocol", Buffer.alloc(128)],
    ["a reply", REPLY],
    ["513 bytes of private data", mpa("Req", "0001 0201")],
    ["no room for IRD and ORD", mpa("Req", "1002 0003")],
  ])("that is %s ends the stream", (_, bytes) => {
    const { reply, wire, warnings } = listener(bytes);
    expect([reply.length, wire.state]).toEqual([0, "closed"]);
    expect(warnings).toEqual(["ended a connection: it does not speak iWARP"]);
  });

  it("that never comes ends the stream after 30 s", () => {
    const { clock, wire } = listener(REQUEST.subarray(0, 21));
    clock.advance(29e9);
    expect(wire.state).toBe("open");
    clock.advance(1e9);
    expect(wire.state).toBe("closed");
  });

  it.each([
    ["Write", "8004 8000", `c140 ${"00".repeat(12)}`, Buffer.alloc(0)],
    [
      "Read",
      "8004 4000",
      readRequest(1, { key: 0, address: 0n }, 0),
      fpdu(`c142 000000aa ${"00".repeat(8)}`),
    ],
  ])("from peer to peer is established by an empty %s", (_, depths, opening, answer) => {
    const { wire, end } = listener(mpa("Req", `1002 0004 ${depths}`), { depth: 0 });
    expect(end.pair.state).toBe("ready-to-receive");
    wire.feed(fpdu(opening));
    expect([end.pair.state, end.completions, wire.take()]).toEqual(["ready-to-send", [], answer]);
  });

  it.each([
    [{}, "1002 0005 8004 8004 ab"],
    [{ revision: 1, crc: true }, "4001 0001 ab"],
  ])("is ours with %j", (settings, expected) => {
    const { request, end } = dialler(mpa("Rep", "4001 0000"), settings);
    expect([request, end.pair.state]).toEqual([mpa("Req", expected), "ready-to-send"]);
  });

  it.each([
    [mpa("Rep", "8001 0000"), /wants MPA markers/],
    [mpa("Rep", "0003 0000"), /wants a later MPA revision/],
    [mpa("Rep", "1002 0004 0004 0005"), /insufficient read depth/],
    [mpa("Rep", "1002 0004 8004 4004"), /no matching opening/],
    [Buffer.alloc(24, 3), /does not speak iWARP/],
  ])("of ours fails on a reply that we cannot follow: %#", (reply, reason) => {
    const { end, wire } = dialler(reply);
    expect(end.ending.reason).toMatch(reason);
    expect([end.peer, wire.state]).toEqual([undefined, "closed"]);
  });
});

describe("messages", () => {
  it("are cut at the segment size, padded and summed, from the caller's own bytes", () => {
    const { wire, end } = dialler(mpa("Rep", "4001 0000"));
    const data = new Uint8Array(111).fill(0x11);
    const payload = { chunks: [data], release() {} };
    end.pair.postSend({ opcode: "write", key: 0xa1, address: 2n ** 63n, payload });
    expect(wire.lent.filter(({ buffer }) => buffer === data.buffer)).toHaveLength(2);
    end.send(data, 0xb2);
    end.send(hex("0102"));
    const segments = [
      `8140 000000a1 8000000000000000 ${"11".repeat(108)}`,
      `c140 000000a1 800000000000006c 111111`,
      `0144 000000b2 00000000 00000001 00000000 ${"11".repeat(104)}`,
      `4144 000000b2 00000000 00000001 00000068 ${"11".repeat(7)}`,
      `${untagged("4143", 0, 2)} 0102`,
    ];
    expect(wire.take()).toEqual(Buffer.concat(segments.map((each) => fpdu(each, true))));
  });

  it("wait behind a Read for which ORD has no room", () => {
    const { wire, end } = dialler(REPLY);
    for (let i = 0; i < 3; i++) end.read({ key: 1, address: 0n }, 1);
    end.send(hex("01"));
    expect(wire.sent.splice(0)).toHaveLength(2);
    wire.feed(fpdu(`c142 00000100 ${"00".repeat(8)} 77`));
    expect([wire.sent.length, end.outcomes]).toEqual([2, ["read success"]]);
  });

  it("of no length open a stream that is peer to peer", () => {
    const { wire } = dialler(mpa("Rep", "1002 0004 8002 8004"));
    expect(wire.take()).toEqual(fpdu(`c140 00000001 ${"00".repeat(8)}`));
  });

  it("of no length nudge a peer until it first speaks", () => {
    const { clock, wire, end } = dialler(REPLY, { nudgesNs: [10, 20, 40] });
    const empty = fpdu(`c140 00000001 ${"00".repeat(8)}`);
    clock.advance(30);
    expect(wire.sent.splice(0)).toEqual([empty, empty]);
    wire.feed(empty);
    clock.advance(100);
    expect([wire.sent, end.completions]).toEqual([[], []]);
  });

  it("are taken with a solicited event too", () => {
    const { wire, end } = listener(REQUEST);
    const { key } = end.domain.register(Buffer.alloc(1), 3);
    end.receive(1);
    end.receive(1);
    wire.feed(
      fpdu(`${untagged("4145", 0, 1)} 01`),
      fpdu(`4146 ${dword(key)} 00000000 00000002 00000000`),
    );
    expect(end.completions).toMatchObject([{ bytes: 1 }, { bytes: 0, invalidatedKey: key }]);
  });
});

describe("a Terminate", () => {
  const tagged = (control, { key, address }, data = "ff") =>
    `${control} ${dword(key)} ${address.toString(16).padStart(16, "0")} ${data}`;
  const past = ({ key, address }) => ({ key, address: address + 8n });
  const nowhere = { key: 1, address: 0n };

  it.each([
    ["a Write to no key", () => tagged("c140", nowhere), "1100 c0"],
    ["a Write out of bounds", (region) => tagged("c140", past(region)), "1101 c0"],
    ["a Write of DDP version 2", (region) => tagged("c240", region), "1104 c0"],
    ["a Write of RDMAP version 2", (region) => tagged("c180", region), "0205 c0"],
    ["a tagged Send", (region) => tagged("c143", region), "0206 c0"],
    ["a Read Response to no Read", (region) => tagged("c142", region), "1100 c0"],
    ["a Read of no key", () => readRequest(1, nowhere, 1), "0100 e0"],
    ["a Read out of bounds", (region) => readRequest(1, region, 9), "0101 e0"],
    ["a Read out of sequence", (region) => readRequest(2, region, 1), "1203 c0"],
    ["a Read Request that is too short", () => `${untagged("4141", 1, 1)} 00`, "02ff c0"],
    ["a Send on the wrong queue", () => untagged("4143", 1, 1), "1201 c0"],
    ["a Send out of sequence", () => untagged("4143", 0, 2), "1203 c0"],
    ["a Send that starts at 4", () => untagged("4143", 0, 1, 4), "1204 c0"],
    ["a Send with no Receive", () => untagged("4143", 0, 1), "1202 c0"],
    ["a Send of DDP version 0", () => untagged("4043", 0, 1), "1206 c0"],
    ["an atomic", () => untagged("414a", 1, 1), "0206 c0"],
    ["an FPDU shorter than a header", () => "4143 0000", "02ff 00"],
  ])("answers %s, and quotes it", (_, make, control) => {
    const { wire, end } = listener(REQUEST);
    const memory = Buffer.alloc(8);
    const faulty = fpdu(make(end.domain.register(memory, 3)));
    wire.feed(faulty);
    const length = { "00": 0, c0: faulty[2] & 0x80 ? 16 : 20, e0: 48 }[control.slice(-2)];
    const quoted = faulty.toString("hex", 0, length);
    expect(wire.take()).toEqual(fpdu(`${untagged("4147", 2, 1)} ${control}00 ${quoted}`));
    expect([wire.state, end.ending.kind, memory]).toEqual(["closed", "failed", Buffer.alloc(8)]);
  });

  it("answers a wrong CRC before any byte is placed", () => {
    const { wire, end } = listener(mpa("Req", "4001 0000"));
    const memory = Buffer.alloc(8);
    const write = fpdu(tagged("c140", end.domain.register(memory, 3)), true);
    write[16] ^= 1;
    wire.feed(write);
    expect(wire.take()).toEqual(fpdu(`${untagged("4147", 2, 1)} 2002 0000`, true));
    expect(memory).toEqual(Buffer.alloc(8));
  });

  it.each([
    ["short", 0n, "77"],
    ["long", 0n, "777777"],
    ["at another offset", 1n, "7777"],
  ])("answers a Read Response that is %s", (_, address, data) => {
    const { wire, end } = dialler(REPLY);
    const into = end.read(nowhere, 2);
    wire.feed(fpdu(tagged("c142", { key: 0x100, address }, data)));
    expect(end.ending.reason).toMatch(/out of bounds \(layer 1, type 1, code 1\)/);
    expect([end.outcomes, into]).toEqual([["read flushed"], Buffer.alloc(2)]);
  });

  it("answers more Reads than IRD from a peer that does not take their data", () => {
    const { wire, end } = listener(REQUEST);
    const region = end.domain.register(Buffer.alloc(8), 3);
    const reads = (...msns) => wire.feed(...msns.map((msn) => fpdu(readRequest(msn, region, 8))));
    wire.congested = true;
    reads(1, 2, 3, 4);
    wire.congested = false;
    expect(wire.sent).toEqual([]);
    wire.receiver.onDrain();
    expect([wire.sent.length, end.ending]).toEqual([4, undefined]);
    wire.congested = true;
    reads(5, 6, 7, 8, 9);
    expect(end.ending.reason).toMatch(/no buffer available/);
  });

  it("from the peer is explained, and not answered", () => {
    const { wire, end } = dialler(REPLY);
    wire.feed(fpdu(`${untagged("4147", 2, 1)} 0102 0000`));
    expect(end.ending).toEqual({
      kind: "failed",
      status: "remote-access",
      reason: "the peer terminated the stream for access rights (layer 0, type 1, code 2)",
    });
    expect([wire.sent, wire.state]).toEqual([[], "closed"]);
  });
});

it("no damage to a stream makes its receiver throw, or touch memory outside a region", () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(damage, fc.integer({ min: 1, max: 200 }), (changes, cut) => {
      const { wire, end } = listener(REQUEST);
      const memory = Buffer.alloc(24);
      const region = end.domain.register(memory.subarray(8, 16), 3);
      end.receive(4);
      const bytes = Buffer.concat(
        [
          `c140 ${dword(region.key)} 0000000100000000 ${"ff".repeat(8)}`,
          readRequest(1, region, 8),
          `${untagged("4143", 0, 1)} 01020304`,
          `${untagged("4147", 2, 1)} 0102 0000`,
        ].map((each) => fpdu(each)),
      );
      for (const [at, value] of changes) bytes[at % bytes.length] = value;
      for (let at = 0; at < bytes.length; at += cut) wire.feed(bytes.subarray(at, at + cut));
      expect(memory.fill(0, 8, 16)).toEqual(Buffer.alloc(24));
    }),
    { numRuns: 300 },
  );
});
