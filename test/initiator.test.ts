import { Session, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise, Rig, SECOND } from "./support/rig.js";

/** Starts a read. `outcome` is "waiting", "done" or the error's code. */
function pendingRead(disk, offset = 0) {
  const read = { outcome: "waiting", data: Buffer.alloc(512) };
  disk.read(offset, read.data, (error) => (read.outcome = error?.code ?? "done"));
  return read;
}

describe("queues", () => {
  it("are clamped to MQES, and the host holds the excess", () => {
    const store = new GatedStore();
    const rig = new Rig({ store, limits: { maxQueueEntries: 32 } });
    const { disk } = rig.connect({ queues: [1024] });
    const reads = Array.from({ length: 100 }, (_, i) => pendingRead(disk, i * 512));
    rig.settle();
    expect(store.calls).toHaveLength(31);
    store.open();
    rig.settle();
    expect(reads.every(({ outcome }) => outcome === "done")).toBe(true);
    expect(store.calls.map(([, offset]) => offset / 512)).toEqual([...reads.keys()]);
  });

  it("hold 65,535 commands over TCP", () => {
    const store = new GatedStore();
    const rig = new Rig({ store, limits: { maxActiveCommands: Infinity } });
    const { disk } = rig.connect({ queues: [65_536] });
    let done = 0;
    for (let i = 0; i < 65_536; i++) disk.flush((error) => (done += error ? NaN : 1));
    rig.settle();
    expect(store.calls).toHaveLength(65_535);
    store.isOpen = true;
    for (const finish of store.waiting) finish();
    rig.settle();
    expect(done).toBe(65_536);
  });

  it("are as many as the controller grants", () => {
    const rig = new Rig({ limits: { maxIoQueues: 3 } });
    expect(rig.connect({ queues: Array(8).fill(4) }).session.ioQueueCount).toBe(3);
  });
});

describe("an I/O", () => {
  it("is split at MDTS, and fails if any part does", () => {
    const store = new GatedStore(MIB);
    store.open();
    const rig = new Rig({ store, limits: { maxTransferBytes: 8192 } });
    const { disk } = rig.connect();
    rig.wait((done) => disk.write(512, noise(20_480), done));
    expect(store.calls.map(([, offset]) => offset)).toEqual([512, 8704, 16_896]);
    const beyond = () => rig.wait((done) => disk.read(MIB - 8192, Buffer.alloc(16_384), done));
    expect(beyond).toThrow("read failed: lba-out-of-range (status 0x080)");
  });

  it("is tried six times at most", () => {
    const rig = new Rig();
    const { disk } = rig.connect({ tcp: { dataDigest: true } });
    let tries = 0;
    rig.network.connections.at(-1).target.tamper = (bytes) =>
      bytes.length === 512 && (bytes[tries++] ^= 1);
    expect(() => rig.wait((done) => disk.read(0, Buffer.alloc(512), done))).toThrow(
      /transient-transport-error/,
    );
    expect(tries).toBe(6);
  });
});

describe("timers", () => {
  it("keep a 5 s KATO alive while I/O stalls for 10 s", () => {
    const store = new GatedStore();
    const rig = new Rig({ store, limits: { maxActiveCommands: 1 } });
    const { disk } = rig.connect();
    const reads = [pendingRead(disk), pendingRead(disk)];
    rig.clock.advance(10 * SECOND);
    store.open();
    rig.settle();
    expect([reads.map(({ outcome }) => outcome), rig.warnings]).toEqual([["done", "done"], []]);
  });

  it("reconnect and retry when a command times out", () => {
    const store = new GatedStore();
    const rig = new Rig({ store });
    const { session, disk } = rig.connect();
    const read = pendingRead(disk);
    rig.clock.advance(29.9 * SECOND);
    expect(session.state).toBe("live");
    rig.clock.advance(2 * SECOND);
    expect(session.state).toBe("reconnecting");
    store.isOpen = true;
    rig.clock.advance(10 * SECOND);
    expect([session.state, read.outcome]).toEqual(["live", "done"]);
  });

  it("never time a parked event request out", () => {
    const rig = new Rig();
    const { session } = rig.connect();
    const request = new Submission(Command.of({ opcode: 0x0c }), undefined, () => {});
    session.submit(0, Object.assign(request, { timeoutNs: Infinity }));
    rig.clock.advance(600 * SECOND);
    expect([session.state, rig.warnings]).toEqual(["live", []]);
  });

  it("notice a pulled cable with no I/O, on both sides", () => {
    const rig = new Rig();
    const { session } = rig.connect();
    rig.network.isSilent = true;
    rig.clock.advance(9 * SECOND);
    expect([session.state, rig.subsystem.controllers.size]).toEqual(["reconnecting", 0]);
  });

  it("give up on a first connection that is never answered", () => {
    const rig = new Rig();
    rig.network.isSilent = true;
    expect(() => rig.connect()).toThrow("tcp://rig did not answer within 10 s");
  });
});

describe("an outage", () => {
  function outage(fault, timers) {
    const rig = new Rig();
    const { session, disk } = rig.connect({ timers });
    rig.wait((done) => disk.write(0, noise(512), done));
    const read = pendingRead(disk);
    rig.network.cut();
    rig.network[fault] = true;
    const lastFor = (seconds) => {
      rig.clock.advance(seconds * SECOND);
      rig.network[fault] = false;
      rig.clock.advance(30 * SECOND);
    };
    return { rig, session, disk, read, lastFor };
  }

  describe.each(["isRefusing", "isSilent"])("in which the network %s", (fault) => {
    it.each([
      [599, 600, "done"],
      [700, 600, "controller-lost"],
      [5000, Infinity, "done"],
    ])("for %i s, with a loss timeout of %d s, ends as %s", (seconds, limit, outcome) => {
      const { disk, read, rig, lastFor } = outage(fault, { controllerLossNs: limit * SECOND });
      lastFor(seconds);
      const later = pendingRead(disk);
      rig.settle();
      expect([read.outcome, later.outcome]).toEqual([outcome, outcome]);
      expect(later.data.equals(noise(512))).toBe(outcome === "done");
    });
  });

  it("fails I/O at once with a loss timeout of 0", () => {
    const { rig, read, session } = outage("isRefusing", { controllerLossNs: 0 });
    rig.settle();
    expect([read.outcome, session.state]).toEqual(["connection-lost", "failed"]);
  });

  it("fails I/O after the fast timeout, and still recovers", () => {
    const { rig, disk, read, lastFor } = outage("isRefusing", { fastIoFailNs: 15 * SECOND });
    rig.clock.advance(14 * SECOND);
    expect(read.outcome).toBe("waiting");
    rig.clock.advance(2 * SECOND);
    expect([read.outcome, pendingRead(disk).outcome]).toEqual([
      "connection-lost",
      "connection-lost",
    ]);
    lastFor(1);
    expect(() => rig.wait((done) => disk.flush(done))).not.toThrow();
  });

  it("sends nothing to a disk that came back as another", () => {
    const { rig, read, lastFor } = outage("isRefusing");
    rig.subsystem.namespaces.get(1).blockBytes = 4096;
    lastFor(1);
    expect(read.outcome).toBe("controller-lost");
  });

  it("ends with close, which leaves no timer behind", () => {
    const { rig, session, read } = outage("isSilent");
    rig.clock.advance(15 * SECOND);
    rig.run(session.close());
    expect(read.outcome).toBe("closed");
    rig.clock.runUntil(() => rig.clock.nowNs() > 100 * SECOND);
    expect(rig.clock.nowNs()).toBeLessThan(100 * SECOND);
  });
});

describe("closing", () => {
  it("shuts the controller down, which flushes", () => {
    const store = new GatedStore();
    store.open();
    const rig = new Rig({ store });
    rig.run(rig.connect().session.close());
    rig.settle();
    expect([store.calls, rig.subsystem.controllers.size]).toEqual([[["flush", undefined]], 0]);
  });

  it("does not wait long for a target that has gone quiet", () => {
    const rig = new Rig();
    const { session } = rig.connect();
    rig.network.isSilent = true;
    rig.run(session.close());
    expect(rig.clock.nowNs()).toBeLessThan(4 * SECOND);
  });

  it("follows a refused Connect", () => {
    const rig = new Rig();
    const session = new Session(rig.tcpTransport(), { ...rig.hostSettings(), subnqn: "nqn.wrong" });
    expect(() => rig.run(session.identify())).toThrow(/has no subsystem nqn.wrong/);
    expect(rig.network.connections[0].host.ended).toBe(true);
  });
});
