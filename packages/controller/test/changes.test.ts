import { randomUUID } from "node:crypto";
import { NullStore } from "@nvmeof/controller";
import { describe, expect, it } from "vitest";
import {
  completionOf,
  icReq,
  packed,
  pdu,
  terminationOf,
  transfer,
} from "../../../test/support/pdus.js";
import {
  adminQueue,
  DISCOVERY,
  ioQueue,
  RawPeer,
  RawQueue,
  read,
  write,
  writeByR2t,
} from "../../../test/support/raw-host.js";
import { GatedStore, HOST_NQN, Lab } from "../../../test/support/lab.js";

const EVENT_REQUEST = { opcode: 0x0c };
const [NAMESPACE_NOTICE, ANA_NOTICE] = [0x04_00_02, 0x0c_03_02];

function watching(options) {
  const lab = new Lab(options);
  const admin = adminQueue(lab);
  admin.setFeature(0x0b, 0x900);
  admin.post(EVENT_REQUEST, EVENT_REQUEST);
  const [port] = lab.target.ports.values();
  return { lab, admin, port, notices: () => admin.post().map(({ dw0 }) => dw0) };
}

const add = (lab, nsid, rest) =>
  lab.subsystem.addNamespace({
    nsid,
    blockBytes: 512,
    uuid: randomUUID(),
    store: new NullStore(4096),
    ...rest,
  });

describe("ANA", () => {
  it("shows a new namespace in its log, with both notices", () => {
    const { lab, admin, port, notices } = watching();
    lab.target.setAnaState(port, 5, 2);
    expect(notices()).toEqual([]);
    add(lab, 9, { anaGroup: 5 });
    add(lab, 3, { anaGroup: 5 });
    expect(notices()).toEqual([NAMESPACE_NOTICE, ANA_NOTICE]);
    const group = (id, changes, state, ...nsids) =>
      packed(
        32 + 4 * nsids.length,
        ...[
          [0, 4, id],
          [4, 4, nsids.length],
          [8, 4, changes],
          [16, 1, state],
        ],
        ...nsids.map((nsid, i) => [32 + 4 * i, 4, nsid]),
      );
    const header = packed(16, [0, 4, 2], [8, 2, 2]);
    expect(admin.getLog(0x0c, 92).data).toEqual(
      Buffer.concat([header, group(1, 1, 1, 1), group(5, 3, 2, 3, 9)]),
    );
    expect(admin.getLog(0x10c, 80).data).toEqual(
      Buffer.concat([header, group(1, 1, 1), group(5, 3, 2)]),
    );
    expect(admin.identify(0, 9).data.readUInt32LE(92)).toBe(5);
  });

  it.each([
    [0x2, 0],
    [0x3, 0x302],
    [0x4, 0x301],
    [0xf, 0x303],
  ])("state %i is announced, and gives that group's I/O the status %i", (state, status) => {
    const { lab, admin, port, notices } = watching();
    const queue = ioQueue(admin);
    lab.target.setAnaState(port, 1, state);
    expect(notices()).toEqual([ANA_NOTICE]);
    add(lab, 2, { anaGroup: 2 });
    expect(queue.command(read(0))).toMatchObject({ status, doNotRetry: false });
    expect(queue.command({ ...read(0), nsid: 2 }).status).toBe(0);
  });

  it("has a log that fits the smallest MDTS", () => {
    const { data } = watching().admin.identify(1);
    expect(data[76] & 8).toBe(8);
    expect(16 + 32 * data.readUInt32LE(348) + 4 * data.readUInt32LE(540)).toBeLessThan(8192);
  });
});

describe("a namespace", () => {
  it("is removed only once its store is idle, and late data never reaches it", () => {
    const store = new GatedStore();
    const { lab, admin, notices } = watching({ store });
    const queue = ioQueue(admin);
    queue.post(write(0, Buffer.alloc(512)));
    const [{ bytes }] = queue.exchange(queue.capsule({ ...writeByR2t(1, 1), cid: 9 }));
    let isRemoved = false;
    lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(1), () => (isRemoved = true));
    expect([notices(), isRemoved]).toEqual([[NAMESPACE_NOTICE, ANA_NOTICE], false]);
    store.open();
    const late = pdu(6, transfer(9, bytes.readUInt16LE(10), 0, 512), {
      data: Buffer.alloc(512),
      flags: 4,
    });
    expect(queue.exchange(late).map((each) => completionOf(each).status)).toEqual([0, 0x0b]);
    expect([isRemoved, store.calls]).toEqual([true, [["write", 0]]]);
  });

  it("can be write protected, and have an NGUID of its own", () => {
    const lab = new Lab();
    add(lab, 2, { readOnly: true, nguid: "11111111-1111-1111-1111-111111111111" });
    const admin = adminQueue(lab);
    const { data } = admin.identify(0, 2);
    const nguid = Buffer.alloc(16, 0x11);
    expect([data[99], data.subarray(104, 120)]).toEqual([1, nguid]);
    expect(admin.identify(3, 2).data.subarray(4, 20)).toEqual(nguid);
    const commands = [read(0), write(0, Buffer.alloc(512))].map((each) => ({ ...each, nsid: 2 }));
    expect(ioQueue(admin).post(...commands)).toMatchObject([{ status: 0 }, { status: 0x20 }]);
  });
});

describe("a subsystem", () => {
  /** How many records it has in discovery, beside discovery's own, and the status of a Connect. */
  const outcomeFor = (lab, hostnqn) => [
    adminQueue(lab, { subnqn: DISCOVERY, hostnqn }).getLog(0x70, 16).data[8] - 1,
    new RawQueue(lab).connect({ hostnqn }).status,
  ];

  it("is hidden from a host that is not on its list, and refuses it", () => {
    const lab = new Lab();
    lab.subsystem.hosts.allowOnly([HOST_NQN]);
    expect(outcomeFor(lab, HOST_NQN)).toEqual([1, 0]);
    expect(outcomeFor(lab, "nqn.other")).toEqual([0, 0x184]);
  });

  it("does not exist on a port that does not serve it", () => {
    const lab = new Lab();
    lab.subsystem.ports = new Set();
    expect(outcomeFor(lab, HOST_NQN)).toEqual([0, 0x182]);
  });
});

describe("a TCP listener", () => {
  it("turns down a digest that it refuses, and ends a connection that lacks one it needs", () => {
    const lab = new Lab({ tcp: { headerDigest: "required", dataDigest: "refused" } });
    expect(new RawQueue(lab, { digests: 3 }).icResp.bytes[11]).toBe(1);
    const [termination] = new RawPeer(lab).exchange(icReq({ digests: 2 }));
    expect(terminationOf(termination)).toEqual({ type: 3, fes: 6, fei: 11 });
  });
});
