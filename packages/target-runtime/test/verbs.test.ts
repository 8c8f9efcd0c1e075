import { finished } from "@nvmeof/wire";
import { describe, expect, it, vi } from "vitest";
import { TLS_KEY } from "../../../test/fixtures/secrets.js";
import { HOST_NQN, NQN } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { adminQueue, DISCOVERY, ioQueue, RawQueue, read } from "../../../test/support/raw-host.js";
import { VirtualSite } from "../../../test/support/virtual-site.js";

const [A, B, C] = [4420, 4421, 4422].map((port) => `tcp://127.0.0.1:${port}`);
const OTHER = "nqn.2026-12.local.nvmeof:other";
const failing = (code) => expect.objectContaining({ code });

function start(options) {
  const site = new VirtualSite();
  const subsystems = [NQN, OTHER].map((nqn) => ({ nqn, namespaces: ["size=1m"] }));
  const { ask } = site.start({ listen: [A, `${B},name=b`], subsystems, ...options });
  const host = (url, subnqn = NQN) => adminQueue(site.through(url), { subnqn });
  return { site, ask, host };
}

/** The log's entries, each as its own 1,024 bytes. */
function entriesOf(discovery) {
  const log = discovery.getLog(0x70, 16_384).data;
  const length = Number(log.readBigUInt64LE(8));
  return Array.from({ length }, (_, i) => log.subarray(1024 * (i + 1), 1024 * (i + 2)));
}
const textAt = (entry, from, to) => entry.toString("latin1", from, to).replace(/[ \0]+$/, "");
const placesOf = (discovery) =>
  entriesOf(discovery).map((entry) => `${textAt(entry, 32, 64)} ${textAt(entry, 256, 512)}`);

function waitingForNotice(admin, enableBit) {
  admin.setFeature(0x0b, enableBit);
  admin.post({ opcode: 0x0c });
  return admin;
}

describe("detaching a subsystem from a listener", () => {
  it("ends its controllers there and no others, and tells discovery", () => {
    const { site, ask, host } = start();
    const hosts = [host(B), host(A), host(B, OTHER)];
    const discovery = waitingForNotice(host(A, DISCOVERY), 0x8000_0000);
    expect(ask("detachListener", `b,subsystem=${NQN}`)).toEqual({
      subsystem: NQN,
      listener: B,
      listeners: [A],
    });
    expect(discovery.post()).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(hosts.map(({ isClosed }) => isClosed)).toEqual([true, false, false]);
    expect(placesOf(discovery)).toEqual([
      `4420 ${NQN}`,
      `4420 ${OTHER}`,
      `4421 ${OTHER}`,
      `4420 ${DISCOVERY}`,
    ]);
    // Connect Invalid Parameters, at SUBNQN in the data.
    expect(new RawQueue(site.through(B)).connect().dw0).toBe(0x1_0100);

    ask("attachListener", { listener: B, subsystem: NQN });
    expect(discovery.post({ opcode: 0x0c })).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(ioQueue(host(B)).command(read(0)).status).toBe(0);
  });

  it("ends a controller of which only an I/O queue came through it", () => {
    const { site, ask, host } = start();
    const admin = host(A);
    const queue = ioQueue({ lab: site.through(B), cntlid: admin.cntlid });
    ask("detachListener", `${B},subsystem=${NQN}`);
    site.settle();
    expect([admin.isClosed, queue.isClosed]).toEqual([true, true]);
  });

  it("holds when the listener goes and comes back, and so does attaching", () => {
    const { ask } = start();
    ask("detachListener", `${A},subsystem=${NQN}`);
    ask("addListener", C);
    expect(ask("getSubsystem", NQN).listeners).toEqual([B]);
    ask("attachListener", `${C},subsystem=${NQN}`);
    for (const url of [A, C]) ask("addListener", ask("removeListener", url).url);
    expect(ask("getSubsystem", NQN).listeners).toEqual([B, C]);
  });

  it("is refused where it is not attached, while attaching twice does no harm", () => {
    const { ask } = start();
    const both = `${A},subsystem=${NQN}`;
    expect(ask("attachListener", both).listeners).toEqual([A, B]);
    ask("detachListener", both);
    expect(() => ask("detachListener", both)).toThrow(failing("not-found"));
    expect(() => ask("attachListener", `${C},subsystem=${NQN}`)).toThrow(failing("not-found"));
    expect(() => ask("attachListener", A)).toThrow(/say which with subsystem=NQN/);
  });
});

describe("an ANA state for one subsystem", () => {
  /** The state in the ANA log's first group descriptor. */
  const stateOf = (admin) => admin.getLog(0x0c, 64).data[16 + 16];

  it("reaches only that subsystem's hosts on that listener, until one is set for all", () => {
    const { ask, host } = start();
    const hosts = [host(B), host(A), host(B, OTHER)].map((each) => waitingForNotice(each, 0x800));
    expect(ask("setAna", `listener=b,subsystem=${NQN},group=1,state=inaccessible`)).toMatchObject({
      ana: { 1: "optimized" },
      subsystemAna: { [NQN]: { 1: "inaccessible" } },
    });
    expect(hosts.map((each) => each.post().map(({ dw0 }) => dw0))).toEqual([[0x0c_03_02], [], []]);
    expect(hosts.map(stateOf)).toEqual([3, 1, 1]);
    expect(ioQueue(hosts[0]).command(read(0)).status & 0x7ff).toBe(0x302);

    hosts[0].post({ opcode: 0x0c });
    expect(ask("setAna", "listener=b,state=optimized")).not.toHaveProperty("subsystemAna");
    expect(hosts.map((each) => each.post().length)).toEqual([1, 0, 0]);
    expect(hosts.map(stateOf)).toEqual([1, 1, 1]);
  });

  it("may be given with the listener, for a subsystem that exists", () => {
    const listenerFor = (nqn) => ({
      url: C,
      ana: { 1: "change" },
      subsystemAna: { [nqn]: { 1: "optimized" } },
    });
    const { ask, host } = start();
    expect(() => ask("addListener", listenerFor("nqn.none"))).toThrow(failing("not-found"));
    expect(() => start({ listen: [listenerFor("nqn.none")] })).toThrow(/no subsystem nqn.none/);
    ask("addListener", listenerFor(OTHER));
    expect([host(C), host(C, OTHER)].map(stateOf)).toEqual([0xf, 1]);
  });
});

describe("a new limit of queues", () => {
  const granted = (admin) => admin.setFeature(0x07, 0x00ff_00ff).dw0;

  it("ends that subsystem's controllers, and holds for their successors", () => {
    const { site, ask, host } = start({ limits: { maxIoQueues: 4 } });
    const hosts = [host(A), host(A, OTHER)];
    ask("setSubsystem", `${NQN},max-io-queues=4`);
    expect(hosts.map(granted)).toEqual([0x3_0003, 0x3_0003]);
    expect(ask("setSubsystem", `${NQN},max-io-queues=1`).maxIoQueues).toBe(1);
    site.settle();
    expect(hosts.map(({ isClosed }) => isClosed)).toEqual([true, false]);
    expect(granted(host(A))).toBe(0);
    ask("setSubsystem", { nqn: NQN, maxIoQueues: 9 });
    expect([host(A), host(A, OTHER)].map(granted)).toEqual([0x8_0008, 0x3_0003]);
  });

  it("needs no NQN on a target with one subsystem, but needs the limit", () => {
    const { ask } = start({ subsystems: [{ nqn: NQN }] });
    expect(ask("setSubsystem", "max-io-queues=2").maxIoQueues).toBe(2);
    expect(() => ask("setSubsystem", NQN)).toThrow(/max-io-queues/);
    expect(() => ask("setSubsystem", "max-io-queues=0")).toThrow(/from 1 to 65535/);
  });
});

describe("the discovery log", () => {
  it("has the referrals after the subsystems, and last the listener that the host came through", () => {
    const referrals = ["tcp://[::1]:8009,tls", "roce://127.0.0.2", `${C},tls=optional`];
    const { host } = start({ subsystems: [{ nqn: NQN, listeners: ["b"] }], referrals });
    const entries = entriesOf(host(B, DISCOVERY));
    // TRTYPE, ADRFAM, SUBTYPE, TREQ; PORTID, CNTLID and EFLAGS; and the start of TSAS.
    const fieldsOf = (entry) => [
      ...entry.subarray(0, 4),
      ...[4, 6, 10].map((at) => entry.readUInt16LE(at)),
      ...entry.subarray(768, 771),
    ];
    expect(entries.map(fieldsOf)).toEqual([
      [3, 1, 2, 4, 2, 0xffff, 0, 0, 0, 0],
      [3, 2, 1, 1, 0, 0xffff, 0, 2, 0, 0],
      [1, 1, 1, 0, 0, 0xffff, 0, 1, 4, 1],
      [3, 1, 1, 2, 0, 0xffff, 0, 2, 0, 0],
      [3, 1, 3, 4, 2, 0xffff, 3, 0, 0, 0],
    ]);
    expect(entries.map((entry) => textAt(entry, 512, 768))).toEqual([
      "127.0.0.1",
      "::1",
      "127.0.0.2",
      "127.0.0.1",
      "127.0.0.1",
    ]);
    expect(placesOf(host(A, DISCOVERY)).slice(1)).toEqual(
      [8009, 4420, 4422, 4420].map((port) => `${port} ${DISCOVERY}`),
    );
  });

  it("changes with each referral that comes or goes", () => {
    const { ask, host } = start({ subsystems: [] });
    const discovery = waitingForNotice(host(A, DISCOVERY), 0x8000_0000);
    expect(ask("addReferral", C)).toEqual({ url: C, tls: false });
    expect(discovery.post()).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(entriesOf(discovery)).toHaveLength(2);
    expect(() => ask("addReferral", `${C},tls`)).toThrow(failing("already-exists"));
    ask("removeReferral", C);
    expect(discovery.post({ opcode: 0x0c })).toMatchObject([{ dw0: 0x70_f0_02 }]);
    expect(entriesOf(discovery)).toHaveLength(1);
    expect(() => ask("removeReferral", C)).toThrow(failing("not-found"));
  });

  it.each([
    ["tcp://0.0.0.0:4420", /no host can connect/],
    ["tcp://127.0.0.1:0", /no host can connect/],
    ["tcp://127.0.0.256", /no host can connect/],
    [`tcp://${"a".repeat(254)}`, /no host can connect/],
    [`${C}/${NQN}`, /leads to a discovery service/],
    ["fc://127.0.0.1", /no referrals/],
    ["roce://127.0.0.1?udp=5", /no field for a UDP port/],
    ["iwarp://127.0.0.1,tls", /has no TLS/],
  ])("takes no referral to %s", (url, message) => {
    expect(() => start().ask("addReferral", url)).toThrow(message);
  });

  it("takes each referral once, and 1,024 in all", () => {
    const referrals = Array.from({ length: 1024 }, (_, i) => `tcp://127.0.0.2:${i + 1}`);
    expect(() => start({ referrals }).ask("addReferral", C)).toThrow(/at most 1024/);
    expect(() => start({ referrals: [...referrals, C] })).toThrow(/at most 1024/);
    expect(() => start({ referrals: [A, "tcp://127.0.0.1"] })).toThrow(/twice/);
  });
});

describe("one thing of a target", () => {
  const busy = () => {
    const started = start({ referrals: [C], faults: ["kind=delay,duration=1ms"] });
    started.host(B);
    return started;
  };

  it("is what the whole status says of it", () => {
    const { ask } = busy();
    const { subsystems, listeners, referrals, faults } = ask("status");
    const [{ namespaces, controllers }] = subsystems;
    expect(ask("getSubsystem", OTHER)).toEqual(subsystems[1]);
    expect(ask("getNamespace", `1,subsystem=${NQN}`)).toEqual(namespaces[0]);
    expect(ask("getController", { cntlid: 1, subsystem: NQN })).toEqual(controllers[0]);
    expect(ask("getListener", "b")).toEqual(listeners[1]);
    expect(ask("getReferral", C)).toEqual(referrals[0]);
    expect(ask("getFault", "1")).toEqual(faults[0]);
    ask("denyHost", `${HOST_NQN},subsystem=${OTHER}`);
    expect(ask("getHost", HOST_NQN)).toEqual({
      ...{ nqn: HOST_NQN, dhchap: false, tls: false, subsystems: [NQN] },
      controllers: [{ subsystem: NQN, ...controllers[0] }],
    });
  });

  it.each([
    ["getSubsystem", "nqn.none"],
    ["getNamespace", `nsid=2,subsystem=${NQN}`],
    ["getController", `cntlid=1,subsystem=${OTHER}`],
    ["getListener", C],
    ["getHost", "nqn.none"],
    ["getReferral", B],
    ["getFault", 2],
  ])("is not found by %s %s", (verb, argument) => {
    expect(() => busy().ask(verb, argument)).toThrow(failing("not-found"));
  });
});

describe("deniedHosts", () => {
  const hosts = [{ nqn: HOST_NQN, tlsKey: TLS_KEY }];
  const only = (lists, rest) => start({ subsystems: [{ nqn: NQN, ...lists }], ...rest });

  it("shuts a host out from the start, and lets its secret wait", () => {
    const { site } = only({ deniedHosts: [HOST_NQN] });
    expect(new RawQueue(site.through(A)).connect().status & 0x7ff).toBe(0x184);
    const { ask } = only({ allowedHosts: [], deniedHosts: [HOST_NQN] }, { hosts });
    expect(ask("getHost", HOST_NQN)).toMatchObject({ tls: true, subsystems: [] });
  });

  it("may not contradict the allow-list, or misspell a host that has a secret", () => {
    expect(() => only({ allowedHosts: ["a"], deniedHosts: ["a"] })).toThrow(/both allowed and/);
    expect(() => only({ deniedHosts: [HOST_NQN.toUpperCase()] }, { hosts })).toThrow(/alike/);
  });
});

it("saves what a host with an empty NQN has made, in words that a file can hold", () => {
  const site = new VirtualSite();
  const save = vi.fn(() => finished({}));
  const { ask } = site.start({ nqn: NQN, namespaces: [] }, { save });
  const admin = adminQueue(site, { hostnqn: "" });
  const created = admin.command({ opcode: 0x0d, data: packed(4096, [0, 4, 8], [8, 4, 8]) });
  const list = packed(4096, [0, 2, 1], [2, 2, admin.cntlid]);
  expect(admin.command({ opcode: 0x15, nsid: created.dw0, data: list }).status).toBe(0);
  ask("save", "a.yaml");
  expect(save.mock.lastCall[1].subsystems[0].namespaces).toMatchObject([
    { createdBy: "(unnamed)", attachedHosts: [] },
  ]);
});
