import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  completionOf,
  crc32cByBits,
  icReq,
  packed,
  pdu,
  terminationOf,
  transfer,
} from "../../../test/support/pdus.js";
import {
  adminQueue,
  ioQueue,
  RawPeer,
  RawQueue,
  read,
  write,
  writeByR2t,
} from "../../../test/support/raw-host.js";
import { GatedStore, MIB, noise, Lab, SECOND } from "../../../test/support/lab.js";

const LAST = 4;
const SUCCESS = 8;

function connected(labOptions, queueOptions) {
  const lab = new Lab(labOptions);
  return { lab, queue: ioQueue(adminQueue(lab), { sqsize: 1023, ...queueOptions }) };
}

/** A write of 16 blocks whose R2T has come. */
function solicited(queue) {
  const [r2t] = queue.exchange(queue.capsule({ ...writeByR2t(0, 16), cid: 5 }));
  return r2t.bytes.readUInt16LE(10);
}

const changed = (bytes, offset, size, value) => {
  bytes.writeUIntLE(value, offset, size);
  return bytes;
};

describe("a connection's start", () => {
  it("answers ICReq with the digests that were asked for, and its limit", () => {
    const { icResp } = new RawQueue(new Lab(), { digests: 3 });
    expect(icResp.bytes).toEqual(
      packed(128, [0, 1, 1], [2, 1, 128], [4, 4, 128], [11, 1, 3], [12, 4, MIB]),
    );
  });

  it.each([
    ["an unknown format version", icReq({ pfv: 1 }), 6, 8],
    ["an alignment above 31", icReq({ hpda: 32 }), 1, 10],
    ["a wrong HLEN", changed(icReq(), 2, 1, 24), 1, 2],
    ["a wrong PLEN", changed(icReq(), 4, 4, 132), 1, 4],
    ["a command first", pdu(4, Buffer.alloc(64)), 2, 0],
    ["another protocol", Buffer.from("GET / HTTP/1.1\r\n\r\n"), 1, 0],
  ])("ends on %s", (_, bytes, fes, fei) => {
    const peer = new RawPeer(new Lab());
    expect(peer.exchange(bytes).map(terminationOf)).toEqual([{ type: 3, fes, fei }]);
    expect(peer.isClosed).toBe(true);
  });

  it("drops a peer that never connects", () => {
    const lab = new Lab();
    const peers = [new RawPeer(lab), new RawQueue(lab)];
    const admin = adminQueue(lab);
    lab.clock.advance(31 * SECOND);
    expect([...peers, admin].map(({ isClosed }) => isClosed)).toEqual([true, true, false]);
  });
});

describe("data", () => {
  it("sends a read as one flagged PDU and a response, aligned as the host asked", () => {
    const { queue } = connected({}, { hpda: 15, digests: 3 });
    const data = noise(1024);
    queue.command(write(3, data));
    const [c2h, response] = queue.exchange(queue.capsule({ ...read(3, 2), cid: 9 }));
    const header = packed(
      24,
      [0, 1, 7],
      [1, 1, LAST | 3],
      [2, 1, 24],
      [3, 1, 64],
      [4, 4, 1092],
      [8, 2, 9],
      [16, 4, 1024],
    );
    const digest = (bytes) => packed(4, [0, 4, crc32cByBits(bytes)]);
    expect(c2h.bytes).toEqual(
      Buffer.concat([header, digest(header), Buffer.alloc(36), data, digest(data)]),
    );
    expect(completionOf(response)).toMatchObject({ cid: 9, sqid: 1, sqhd: 3, status: 0 });
  });

  it("ends a read with SUCCESS only when the host has turned flow control off", () => {
    const { queue } = connected({}, { cattr: 4 });
    expect(queue.connected.sqhd).toBe(0xffff);
    const pdus = queue.exchange(queue.capsule(read(0)));
    expect(pdus.map(({ type, flags }) => [type, flags])).toEqual([[7, LAST | SUCCESS]]);
  });

  it("takes interleaved pieces of two writes", () => {
    const { queue } = connected();
    const data = [noise(8192, 1), noise(8192, 2)];
    const r2ts = queue.exchange(
      ...[0, 1].map((cid) => queue.capsule({ ...writeByR2t(cid * 16, 16), cid })),
    );
    const piece = (cid, at) =>
      pdu(6, transfer(cid, r2ts[cid].bytes.readUInt16LE(10), at, 4096), {
        data: data[cid].subarray(at, at + 4096),
        flags: at > 0 ? LAST : 0,
      });
    const responses = queue.exchange(piece(0, 0), piece(1, 0), piece(1, 4096), piece(0, 4096));
    expect(responses.map(completionOf)).toMatchObject([
      { cid: 1, status: 0 },
      { cid: 0, status: 0 },
    ]);
    expect(queue.command(read(0, 32)).data).toEqual(Buffer.concat(data));
  });

  it("finds in-capsule data at the SGL's offset", () => {
    const { queue } = connected();
    const data = noise(1024);
    expect(queue.command({ ...write(0, data), cdw12: 0, sgl: [0x01, 512, 512] }).status).toBe(0);
    expect(queue.command(read(0)).data).toEqual(data.subarray(512));
  });

  it("still takes Connect's data with an in-capsule size of 0, and asks for writes", () => {
    const lab = new Lab({ tcp: { inCapsuleBytes: 0 } });
    const admin = adminQueue(lab);
    expect(admin.identify(1).data.readUInt32LE(1792)).toBe(4);
    const queue = ioQueue(admin);
    expect(queue.connected.status).toBe(0);
    expect(queue.exchange(queue.capsule(writeByR2t(0, 1)))[0].type).toBe(9);
    expect(queue.exchange(queue.capsule(write(0, noise(512)))).map(terminationOf)).toMatchObject([
      { fes: 5 },
    ]);
  });

  it("refuses a bad write before it asks for the data", () => {
    const { queue } = connected();
    const pdus = queue.exchange(queue.capsule(writeByR2t(0xffffffff, 8)));
    expect(pdus.map(({ type }) => type)).toEqual([5]);
  });

  it.each([
    ["PRPs", { ...read(0), flags: 0 }, 0x02],
    ["a keyed SGL", { ...read(0), sgl: [0x40, 512] }, 0x11],
    ["a read into the capsule", { ...read(0), sgl: [0x01, 512] }, 0x11],
    ["a short SGL", { ...read(0, 2), length: 512 }, 0x0f],
    ["an SGL of 4 GiB", { ...writeByR2t(0, 1), length: 0xffffffff }, 0x0f],
    ["an offset beyond the capsule", { ...write(0, noise(512)), sgl: [0x01, 512, 1024] }, 0x16],
    ["a length beyond the capsule", { ...write(0, noise(512)), sgl: [0x01, 512, 16] }, 0x0f],
  ])("gives %s its status, and goes on", (_, command, status) => {
    const { queue } = connected();
    expect(queue.command(command)).toMatchObject({ status, doNotRetry: true });
    expect(queue.command(read(0)).status).toBe(0);
  });
});

describe("digests", () => {
  it("ends the connection on a bad header digest, and quotes the header", () => {
    const { queue } = connected({}, { digests: 3 });
    const capsule = changed(queue.capsule(read(0)), 72, 4, 0x1234);
    const [termination] = queue.exchange(capsule);
    expect(terminationOf(termination)).toEqual({ type: 3, fes: 3, fei: 0x1234 });
    expect(termination.bytes.subarray(24)).toEqual(capsule.subarray(0, 72));
    expect(queue.isClosed).toBe(true);
  });

  it("fails one command on a bad data digest, and writes nothing", () => {
    const { queue } = connected({}, { digests: 3 });
    const spoil = (bytes) => changed(bytes, 100, 1, bytes[100] ^ 1);
    const data = noise(8192);
    const byR2t = pdu(6, transfer(5, solicited(queue), 0, 8192), { data, flags: LAST, digests: 3 });
    const responses = queue.exchange(spoil(byR2t), spoil(queue.capsule(write(0, data))));
    const transient = { status: 0x22, doNotRetry: false };
    expect(responses.map(completionOf)).toMatchObject([transient, transient]);
    expect(queue.command(read(0, 16)).data).toEqual(Buffer.alloc(8192));
  });
});

describe("a malformed PDU", () => {
  const data = noise(4096);
  const h2c = (cid, ttag, offset, length, flags = 0) =>
    pdu(6, transfer(cid, ttag, offset, length), { data, flags });

  it.each([
    ["of an unknown type", () => pdu(0x0a, Buffer.alloc(16)), 1, 0],
    ["that only targets send", () => pdu(7, Buffer.alloc(16)), 1, 0],
    ["that starts again", () => icReq(), 2, 0],
    ["with a digest that was not agreed", () => pdu(4, Buffer.alloc(64), { digests: 1 }), 1, 1],
    ["shorter than its header", (queue) => changed(queue.capsule(read(0)), 4, 4, 8), 1, 4],
    [
      "with data inside its header",
      (queue) => changed(queue.capsule(write(0, data)), 3, 1, 8),
      1,
      3,
    ],
    ["with unaligned data", (queue) => changed(queue.capsule(write(0, data)), 3, 1, 74), 1, 3],
    [
      "that claims 4 GiB",
      (queue) => changed(queue.capsule(write(0, data)), 4, 4, 0xffffffff).subarray(0, 8),
      5,
      0,
    ],
    ["above the in-capsule size", (queue) => queue.capsule(write(0, noise(16_896))), 5, 0],
    ["with data that no R2T asked for", () => h2c(5, 77, 0, 4096), 1, 10],
    ["with another command's data", (queue) => h2c(6, solicited(queue), 0, 4096), 1, 8],
    ["whose DATAL is not its length", (queue) => h2c(5, solicited(queue), 0, 8192), 1, 16],
    ["with data out of order", (queue) => h2c(5, solicited(queue), 4096, 4096, LAST), 2, 0],
    ["with data beyond its R2T", (queue) => h2c(5, solicited(queue), 8192, 4096, LAST), 4, 0],
    ["with LAST_PDU too early", (queue) => h2c(5, solicited(queue), 0, 4096, LAST), 1, 1],
    [
      "above MAXH2CDATA",
      (queue) => pdu(6, transfer(5, solicited(queue), 0, 8192), { data: noise(8192) }),
      5,
      0,
    ],
  ])("%s ends that connection alone", (_, make, fes, fei) => {
    const { lab, queue } = connected({ tcp: { maxH2cDataBytes: 4096 } });
    const bystander = ioQueue(adminQueue(lab));
    expect(queue.exchange(make(queue)).map(terminationOf)).toEqual([{ type: 3, fes, fei }]);
    expect(queue.isClosed).toBe(true);
    expect(bystander.command(read(0))).toMatchObject({ status: 0, data: Buffer.alloc(512) });
  });

  it("is not answered when it is the host's own termination", () => {
    const { queue } = connected();
    expect(queue.exchange(pdu(2, packed(16, [0, 2, 3])))).toEqual([]);
    expect(queue.isClosed).toBe(true);
  });

  it("never throws or touches another host's blocks, whichever bytes change", () => {
    const mutation = fc.array(fc.tuple(fc.nat(1400), fc.nat(255)), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(mutation, (changes) => {
        const { lab, queue } = connected();
        lab.addNamespace(0x0302);
        const bystander = ioQueue(adminQueue(lab));
        const kept = noise(512);
        bystander.command({ ...write(0, kept), nsid: 0x0302 });
        const script = Buffer.concat([
          ...[read(0), writeByR2t(0, 1), write(1, noise(512))].map((command, cid) =>
            queue.capsule({ ...command, cid }),
          ),
          pdu(6, transfer(1, 1, 0, 512), { data: noise(512), flags: LAST }),
          queue.capsule({ opcode: 0x08, nsid: 1 }),
          queue.capsule({ opcode: 0x00, nsid: 1 }),
        ]);
        // Half of the changes go to the headers at the start, where they matter most.
        for (const [at, value] of changes) script[(at % 2 ? at % 216 : at) % script.length] = value;
        const pdus = queue.exchange(script);
        expect(pdus.slice(0, -1).every(({ type }) => type !== 3)).toBe(true);
        expect(bystander.command({ ...read(0), nsid: 0x0302 }).data).toEqual(kept);
      }),
      { numRuns: 100 },
    );
  });
});

describe("backpressure", () => {
  const manyReads = (queue) => Array.from({ length: 500 }, () => queue.capsule(read(0, 256)));

  it("holds back a host that stops reading, and serves it all once it reads on", () => {
    const { queue } = connected();
    queue.stream.pause();
    queue.exchange(...manyReads(queue));
    expect(queue.stream.unread).toBeLessThan(MIB);
    queue.stream.resume();
    queue.lab.clock.advance(SECOND);
    expect(queue.exchange().filter(({ type }) => type === 5)).toHaveLength(500);
  });

  it("starts no more reads for it from a slow store", () => {
    const store = new GatedStore();
    const { queue } = connected({ store, limits: { maxActiveCommands: 4 } });
    queue.stream.pause();
    queue.exchange(...manyReads(queue));
    store.open();
    expect(store.calls.length).toBeLessThan(10);
    queue.stream.resume();
    queue.lab.clock.advance(SECOND);
    expect(store.calls).toHaveLength(500);
  });

  it("stops reading when waiting writes hold 16 MiB, and loses none of them", () => {
    const store = new GatedStore();
    const { lab, queue } = connected({ store, limits: { maxActiveCommands: 1 } }, { sqsize: 4095 });
    queue.stream.peer.nextCut = () => 65_536;
    const block = (i) => Buffer.alloc(16_384, i);
    queue.post(...Array.from({ length: 1500 }, (_, i) => write(i * 32, block(i))));
    expect(queue.stream.peer.unread).toBeGreaterThan(7 * MIB);
    store.open();
    lab.settle();
    expect(queue.post()).toHaveLength(1500);
    for (const i of [1, 1023, 1499]) expect(queue.command(read(i * 32, 32)).data).toEqual(block(i));
  });

  it("holds nothing against a host for the data of event requests that a reset ended", () => {
    const admin = adminQueue(new Lab());
    const eventRequests = Array(4).fill({ opcode: 0x0c, data: Buffer.alloc(8192) });
    const setCc = (cdw12) => ({ opcode: 0x7f, cdw11: 0x14, cdw12 });
    for (let i = 0; i < 520; i++) {
      expect(admin.post(...eventRequests, setCc(0x460000), setCc(0x460001))).toHaveLength(2);
    }
  });

  it("asks for at most 16 MiB at a time", () => {
    const { queue } = connected();
    const r2ts = queue.exchange(
      ...Array.from({ length: 40 }, (_, cid) => queue.capsule({ ...writeByR2t(0, 2048), cid })),
    );
    expect(r2ts).toHaveLength(16);
    const first = pdu(6, transfer(0, r2ts[0].bytes.readUInt16LE(10), 0, MIB), {
      data: Buffer.alloc(MIB),
      flags: LAST,
    });
    expect(queue.exchange(first).map(({ type }) => type)).toEqual([5, 9]);
  });

  it("ends a controller whose host overruns a queue", () => {
    const { queue } = connected(
      { store: new GatedStore(), limits: { maxQueueEntries: 32 } },
      { sqsize: 31 },
    );
    queue.post(...Array(32).fill(read(0)));
    expect(queue.isClosed).toBe(false);
    queue.post(read(0));
    expect(queue.isClosed).toBe(true);
  });
});
