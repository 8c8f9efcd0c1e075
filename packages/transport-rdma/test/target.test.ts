// Our NVMe/RDMA target, on each provider, under a host whose capsules are built by hand.

import { Access, KeyTable } from "@nvmeof/rdma";
import { describe, expect, it, vi } from "vitest";
import { packed, sqe } from "../../../test/support/pdus.js";
import { GatedStore, MIB, noise, NQN, SECOND } from "../../../test/support/lab.js";
import { PROVIDERS, serveOn } from "../../../test/support/transports.js";
import { End, parameters } from "../../../test/support/verbs-end.js";
import { World } from "../../../test/support/world.js";

const [WRITE, READ] = [1, 2];
const requestData = ({ recfmt = 0, qid = 0, hrqsize = 32, hsqsize = 31 } = {}) =>
  packed(32, [0, 2, recfmt], [2, 2, qid], [4, 2, hrqsize], [6, 2, hsqsize]);

function keyed(fields, { key, address }, length, type = 0x4f) {
  const entry = sqe(fields);
  entry.writeBigUInt64LE(address, 24);
  packed(8, [0, 3, length], [3, 4, key], [7, 1, type]).copy(entry, 32);
  return entry;
}

/** One queue of a host. */
class RawQueue extends End {
  constructor(host, privateData, depth = 4) {
    const takeReceive = () => ({ opcode: "receive", into: Buffer.alloc(16) });
    const open = (setup) => host.connector(parameters(privateData, depth), setup);
    super(open, { keys: host.keys, takeReceive });
    this.world = host.world;
    this.world.until(() => this.peer ?? this.ending);
  }

  /** A command whose data is all of `data`, under a key. */
  capsule(fields, data, type) {
    const region = this.domain.register(data, Access.remoteRead | Access.remoteWrite);
    return keyed(fields, region, data.length, type);
  }

  execute(capsule) {
    const before = this.messages.length;
    this.send(capsule);
    this.world.until(() => this.messages.length > before);
    const response = this.messages.at(-1);
    const { invalidatedKey } = this.completions.findLast(({ work }) => work.opcode === "receive");
    const status = (response.readUInt16LE(14) >> 1) & 0x7ff;
    return { status, dw0: response.readUInt32LE(0), invalidatedKey };
  }

  join(qid, sqsize, cntlid) {
    const data = packed(1024, [16, 2, cntlid]);
    data.write(NQN, 256);
    const fields = { opcode: 0x7f, nsid: 1, cdw10: qid << 16, cdw11: sqsize };
    const { status, dw0 } = this.execute(this.capsule(fields, data));
    expect(status).toBe(0);
    return dw0 & 0xffff;
  }
}

// Not every provider can deliver these: some pad private data, and some state no depths.
it.each([
  ["31 bytes of private data", parameters(requestData().subarray(0, 31)), 1],
  ["no RDMA Reads to answer", parameters(requestData(), 0), 7],
])("the RDMA target rejects a host with %s", (_, parameters, sts) => {
  const world = new World();
  const acceptor = serveOn({ provider: "iwarp", join: (_, acceptor) => acceptor }, world);
  const reject = vi.fn();
  acceptor({ local: world.address, remote: world.address, parameters, reject });
  expect(reject.mock.calls).toEqual([[new Uint8Array(packed(4, [2, 2, sts]))]]);
});

describe.each(PROVIDERS)("the RDMA target on %s", (_, fixture) => {
  function listen({ settings, ...options } = {}) {
    const world = new World(options);
    return { world, keys: new KeyTable(), connector: serveOn(fixture, world, settings) };
  }

  function start({ sqsize = 31, ...options } = {}) {
    const host = listen(options);
    const admin = new RawQueue(host, requestData());
    const cntlid = admin.join(0, 31, 0xffff);
    admin.execute(sqe({ opcode: 0x7f, cdw11: 0x14, cdw12: 0x460001, sgl: [0x40, 0] }));
    const ioQueue = (qid) => {
      const queue = new RawQueue(host, requestData({ qid, hrqsize: sqsize + 1, hsqsize: sqsize }));
      queue.join(qid, sqsize, cntlid);
      queue.completions.length = 0;
      return queue;
    };
    return { world: host.world, admin, ioQueue, io: ioQueue(1) };
  }

  const io512 = (opcode, more) => ({ opcode, nsid: 1, ...more });
  const inCapsule = (data, sgl = [0x01, data.length], more = {}) =>
    Buffer.concat([sqe({ opcode: WRITE, nsid: 1, cdw12: sgl[1] / 512 - 1, sgl, ...more }), data]);

  it("answers with its receive queue's size, and names its provider", () => {
    const { world, io } = start({ sqsize: 99 });
    expect(Buffer.from(io.peer.privateData.subarray(0, 32))).toEqual(packed(32, [2, 2, 100]));
    const prtype = { infiniband: 2, "roce-v1": 3, "roce-v2": 4, iwarp: 5 }[fixture.provider];
    expect([world.port.trtype, ...world.port.tsas.subarray(0, 3)]).toEqual([1, 1, prtype, 1]);
  });

  it.each([
    [{ recfmt: 1 }, 2],
    [{ hsqsize: 0 }, 4],
    [{ hsqsize: 4096, hrqsize: 4097 }, 4],
    [{ hrqsize: 30 }, 5],
  ])("rejects private data with %j", (fields, sts) => {
    const { ending } = new RawQueue(listen(), requestData(fields));
    expect(Buffer.from(ending.privateData.subarray(0, 4))).toEqual(packed(4, [2, 2, sts]));
  });

  it.each([
    [4096, 260, 0x100005],
    [0, 4, 0x5],
  ])("with %i bytes in a capsule, has IOCCSZ %i", (inCapsuleBytes, ioccsz, sgls) => {
    const { admin } = start({ settings: { inCapsuleBytes } });
    const data = Buffer.alloc(4096);
    admin.execute(admin.capsule({ opcode: 0x06, cdw10: 1 }, data));
    expect([data.readUInt32LE(1792), data.readUInt32LE(536)]).toEqual([ioccsz, sgls]);
  });

  it("takes data at an offset in a capsule, and ends a key only when asked", () => {
    const { io } = start();
    const data = noise(1024);
    expect(io.execute(inCapsule(data, [0x01, 512, 500]))).toMatchObject({ status: 0 });
    for (const type of [0x40, 0x4f]) {
      const back = Buffer.alloc(512);
      const capsule = io.capsule(io512(READ), back, type);
      const invalidatedKey = type === 0x4f ? capsule.readUInt32LE(35) : undefined;
      expect(io.execute(capsule)).toEqual({ status: 0, dw0: 0, invalidatedKey });
      expect(back).toEqual(data.subarray(500, 1012));
    }
  });

  it("refuses a bad data pointer with its status, and goes on", () => {
    const { io } = start();
    const capsules = [
      sqe(io512(READ, { sgl: [0x5a, 512] })),
      sqe(io512(READ, { sgl: [0x01, 512] })),
      inCapsule(noise(512), [0x01, 512, 513]),
      inCapsule(noise(512), [0x01, 512, 1]),
      io.capsule(io512(READ), Buffer.alloc(511)),
      io.capsule(io512(READ, { flags: 0 }), Buffer.alloc(512)),
      io.capsule(io512(READ), Buffer.alloc(512)),
    ];
    const statuses = capsules.map((capsule) => io.execute(capsule).status);
    expect(statuses).toEqual([0x11, 0x11, 0x16, 0x0f, 0x0f, 0x02, 0]);
  });

  const memory = () => Buffer.alloc(512, 7);
  const badKey = (opcode, nameOf) => (io, other, bytes) =>
    keyed(io512(opcode), nameOf(io.domain, other.domain, bytes), 512);
  const badKeys = {
    "a wrong key": () => ({ key: 0x1234, address: 0n }),
    "an invalidated key": (own, _, bytes) => {
      const region = own.register(bytes, 3);
      own.invalidate(region.key);
      return region;
    },
    "a key for too few bytes": (own, _, bytes) => own.register(bytes.subarray(1), 3),
    "a key of another queue pair": (_, other, bytes) => other.register(bytes, 3),
  };

  it.each([
    ...Object.entries(badKeys).flatMap(([name, nameOf]) => [
      [`a write with ${name}`, badKey(WRITE, nameOf)],
      [`a read with ${name}`, badKey(READ, nameOf)],
    ]),
    ["a capsule shorter than a command", () => Buffer.alloc(63)],
    ["a capsule longer than IOCCSZ", () => inCapsule(noise(4608))],
  ])("ends only that queue for %s, and changes nothing", (_, capsuleFor) => {
    const { world, io, ioQueue } = start();
    const other = ioQueue(2);
    const bytes = memory();
    io.send(capsuleFor(io, other, bytes));
    world.until(() => io.ending && world.warnings.length > 0);
    expect([io.messages, bytes]).toEqual([[], memory()]);
    expect(world.warnings).toEqual([expect.stringMatching(/^ended a queue pair: /)]);
    expect(other.execute(other.capsule(io512(READ), bytes)).status).toBe(0);
    expect(bytes).toEqual(Buffer.alloc(512));
  });

  it("lets no host write to its memory", () => {
    const { world, io } = start();
    io.write(io.domain.register(memory(), 3), memory());
    world.until(() => io.ending);
    expect(io.ending.status).toBe("remote-access");
  });

  it("takes no more commands than the queue holds, and the rest as room comes", () => {
    const store = new GatedStore();
    const { world, io } = start({ store, sqsize: 7 });
    for (let cid = 0; cid < 40; cid++) io.send(sqe({ opcode: 0, nsid: 1, cid, sgl: [0x40, 0] }));
    world.clock.advance(SECOND / 100);
    expect(store.calls).toHaveLength(8);
    store.open();
    world.until(() => io.messages.length === 40);
  });

  it("keeps waiting capsules and fetched data within its budget", () => {
    const store = new GatedStore();
    const settings = { budgetBytes: 65_536 };
    const { world, io } = start({ store, settings, sqsize: 127 });
    const large = (cid) => io.capsule({ opcode: WRITE, nsid: 1, cid, cdw12: 31 }, noise(16_384));
    for (let cid = 0; cid < 10; cid++) io.send(large(cid));
    world.clock.advance(SECOND / 100);
    expect(store.calls).toHaveLength(4);
    store.open();
    world.until(() => io.messages.length === 10);

    const gated = new GatedStore();
    const small = start({ store: gated, settings, sqsize: 127, limits: { maxActiveCommands: 1 } });
    for (let cid = 0; cid < 100; cid++) small.io.send(inCapsule(noise(4096), undefined, { cid }));
    small.world.clock.advance(SECOND / 100);
    const abort = (cid) =>
      small.admin.execute(sqe({ opcode: 0x08, cdw10: 1 | (cid << 16), sgl: [0x40, 0] })).dw0;
    // One is at the store, and 16 buffers of 4160 bytes fill the budget. 1 is "not found".
    expect([abort(17), abort(16)]).toEqual([1, 0]);
    gated.open();
    small.world.until(() => small.io.messages.length === 100);
  });

  it("starts no more reads than its budget while their data cannot leave", () => {
    const store = new GatedStore();
    const options = { store, settings: { budgetBytes: MIB / 2 }, limits: { maxActiveCommands: 1 } };
    const { world, io } = start(options);
    const into = Buffer.alloc(MIB / 4);
    for (let cid = 0; cid < 12; cid++) {
      io.send(io.capsule({ opcode: READ, nsid: 1, cid, cdw12: 511 }, into));
    }
    world.clock.advance(SECOND / 1000);
    store.open();
    expect(store.calls.length).toBeLessThanOrEqual(4);
    world.until(() => io.messages.length === 12);
  });
});
