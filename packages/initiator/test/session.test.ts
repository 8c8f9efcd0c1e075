import { Session, Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise, Lab, SECOND } from "../../../test/support/lab.js";

/** Starts a read. `outcome` is "waiting", "done" or the error's code. */
function pendingRead(disk, offset = 0) {
  const read = { outcome: "waiting", data: Buffer.alloc(512) };
  disk.read(offset, read.data, (error) => (read.outcome = error?.code ?? "done"));
  return read;
}

describe("bring-up", () => {
  /** Each value that the host writes to CC, for a controller with this upper dword of CAP. */
  function configurationsFor(capabilities) {
    const lab = new Lab();
    const written = [];
    lab.target.hostWatcher = {
      controllerEnded() {},
      controllerAdmitted({ registers }) {
        const [read, write] = [registers.read.bind(registers), registers.write.bind(registers)];
        registers.read = (offset) => (offset === 4 ? capabilities : read(offset));
        registers.write = (offset, value) => written.push(value) && write(offset, value);
      },
    };
    lab.run(lab.connect().session.close());
    return written;
  }

  it("selects all command sets only where CAP offers them, and keeps that through shutdown", () => {
    expect(configurationsFor(0x820)).toEqual([0x46_0061, 0x46_4061]);
    expect(configurationsFor(0x020)).toEqual([0x46_0001, 0x46_4001]);
  });
});

describe("queues", () => {
  it("are clamped to MQES, and the host holds the excess", () => {
    const store = new GatedStore();
    const lab = new Lab({ store, limits: { maxQueueEntries: 32 } });
    const { disk } = lab.connect({ queues: [1024] });
    const reads = Array.from({ length: 100 }, (_, i) => pendingRead(disk, i * 512));
    lab.settle();
    expect(store.calls).toHaveLength(31);
    store.open();
    lab.settle();
    expect(reads.every(({ outcome }) => outcome === "done")).toBe(true);
    expect(store.calls.map(([, offset]) => offset / 512)).toEqual([...reads.keys()]);
  });

  it("hold 65,535 commands over TCP", () => {
    const store = new GatedStore();
    const lab = new Lab({ store, limits: { maxActiveCommands: Infinity } });
    const { disk } = lab.connect({ queues: [65_536] });
    let done = 0;
    for (let i = 0; i < 65_536; i++) disk.flush((error) => (done += error ? NaN : 1));
    lab.settle();
    expect(store.calls).toHaveLength(65_535);
    store.isOpen = true;
    for (const finish of store.waiting) finish();
    lab.settle();
    expect(done).toBe(65_536);
  });

  it("are as many as the controller grants", () => {
    const lab = new Lab({ limits: { maxIoQueues: 3 } });
    expect(lab.connect({ queues: Array(8).fill(4) }).session.ioQueueCount).toBe(3);
  });
});

describe("an I/O", () => {
  it("is split at MDTS, and fails if any part does", () => {
    const store = new GatedStore(MIB);
    store.open();
    const lab = new Lab({ store, limits: { maxTransferBytes: 8192 } });
    const { disk } = lab.connect();
    lab.wait((done) => disk.write(512, noise(20_480), done));
    expect(store.calls.map(([, offset]) => offset)).toEqual([512, 8704, 16_896]);
    const beyond = () => lab.wait((done) => disk.read(MIB - 8192, Buffer.alloc(16_384), done));
    expect(beyond).toThrow("read failed: lba-out-of-range (status 0x080)");
  });

  it("is tried six times at most", () => {
    const lab = new Lab();
    const { disk } = lab.connect({ tcp: { dataDigest: true } });
    let tries = 0;
    lab.network.connections.at(-1).target.tamper = (bytes) =>
      bytes.length === 512 && (bytes[tries++] ^= 1);
    expect(() => lab.wait((done) => disk.read(0, Buffer.alloc(512), done))).toThrow(
      /transient-transport-error/,
    );
    expect(tries).toBe(6);
  });
});

describe("timers", () => {
  it("keep a 5 s KATO alive while I/O stalls for 10 s", () => {
    const store = new GatedStore();
    const lab = new Lab({ store, limits: { maxActiveCommands: 1 } });
    const { disk } = lab.connect();
    const reads = [pendingRead(disk), pendingRead(disk)];
    lab.clock.advance(10 * SECOND);
    store.open();
    lab.settle();
    expect([reads.map(({ outcome }) => outcome), lab.warnings]).toEqual([["done", "done"], []]);
  });

  it("reconnect and retry when a command times out", () => {
    const store = new GatedStore();
    const lab = new Lab({ store });
    const { session, disk } = lab.connect();
    const read = pendingRead(disk);
    lab.clock.advance(29.9 * SECOND);
    expect(session.state).toBe("live");
    lab.clock.advance(2 * SECOND);
    expect(session.state).toBe("reconnecting");
    store.isOpen = true;
    lab.clock.advance(10 * SECOND);
    expect([session.state, read.outcome]).toEqual(["live", "done"]);
  });

  it("never time a parked event request out", () => {
    const lab = new Lab();
    const { session } = lab.connect();
    const request = new Submission(Command.of({ opcode: 0x0c }), undefined, () => {});
    session.submit(0, Object.assign(request, { timeoutNs: Infinity }));
    lab.clock.advance(600 * SECOND);
    expect([session.state, lab.warnings]).toEqual(["live", []]);
  });

  it("notice a pulled cable with no I/O, on both sides", () => {
    const lab = new Lab();
    const { session } = lab.connect();
    lab.network.isSilent = true;
    lab.clock.advance(9 * SECOND);
    expect([session.state, lab.subsystem.controllers.size]).toEqual(["reconnecting", 0]);
  });

  it("give up on a first connection that is never answered", () => {
    const lab = new Lab();
    lab.network.isSilent = true;
    expect(() => lab.connect()).toThrow("tcp://lab did not answer within 10 s");
  });
});

describe("an outage", () => {
  function outage(fault, timers) {
    const lab = new Lab();
    const { session, disk } = lab.connect({ timers });
    lab.wait((done) => disk.write(0, noise(512), done));
    const read = pendingRead(disk);
    lab.network.cut();
    lab.network[fault] = true;
    const lastFor = (seconds) => {
      lab.clock.advance(seconds * SECOND);
      lab.network[fault] = false;
      lab.clock.advance(30 * SECOND);
    };
    return { lab, session, disk, read, lastFor };
  }

  describe.each(["isRefusing", "isSilent"])("in which the network %s", (fault) => {
    it.each([
      [599, 600, "done"],
      [700, 600, "controller-lost"],
      [5000, Infinity, "done"],
    ])("for %i s, with a loss timeout of %d s, ends as %s", (seconds, limit, outcome) => {
      const { disk, read, lab, lastFor } = outage(fault, { controllerLossNs: limit * SECOND });
      lastFor(seconds);
      const later = pendingRead(disk);
      lab.settle();
      expect([read.outcome, later.outcome]).toEqual([outcome, outcome]);
      expect(later.data.equals(noise(512))).toBe(outcome === "done");
    });
  });

  it("fails I/O at once with a loss timeout of 0", () => {
    const { lab, read, session } = outage("isRefusing", { controllerLossNs: 0 });
    lab.settle();
    expect([read.outcome, session.state]).toEqual(["connection-lost", "failed"]);
  });

  it("fails I/O after the fast timeout, and still recovers", () => {
    const { lab, disk, read, lastFor } = outage("isRefusing", { fastIoFailNs: 15 * SECOND });
    lab.clock.advance(14 * SECOND);
    expect(read.outcome).toBe("waiting");
    lab.clock.advance(2 * SECOND);
    expect([read.outcome, pendingRead(disk).outcome]).toEqual([
      "connection-lost",
      "connection-lost",
    ]);
    lastFor(1);
    expect(() => lab.wait((done) => disk.flush(done))).not.toThrow();
  });

  it("sends nothing to a disk that came back as another", () => {
    const { lab, read, lastFor } = outage("isRefusing");
    const namespace = lab.subsystem.namespaces.get(1);
    namespace.lbaFormats = [(namespace.format = { ...namespace.format, blockBytes: 4096 })];
    lastFor(1);
    expect(read.outcome).toBe("controller-lost");
  });

  it("ends with close, which leaves no timer behind", () => {
    const { lab, session, read } = outage("isSilent");
    lab.clock.advance(15 * SECOND);
    lab.run(session.close());
    expect(read.outcome).toBe("closed");
    lab.clock.runUntil(() => lab.clock.nowNs() > 100 * SECOND);
    expect(lab.clock.nowNs()).toBeLessThan(100 * SECOND);
  });
});

describe("closing", () => {
  it("shuts the controller down, which flushes", () => {
    const store = new GatedStore();
    store.open();
    const lab = new Lab({ store });
    lab.run(lab.connect().session.close());
    lab.settle();
    expect([store.calls, lab.subsystem.controllers.size]).toEqual([[["flush", undefined]], 0]);
  });

  it("does not wait long for a target that has gone quiet", () => {
    const lab = new Lab();
    const { session } = lab.connect();
    lab.network.isSilent = true;
    lab.run(session.close());
    expect(lab.clock.nowNs()).toBeLessThan(4 * SECOND);
  });

  it("follows a refused Connect", () => {
    const lab = new Lab();
    const session = new Session(lab.tcpTransport(), { ...lab.hostSettings(), subnqn: "nqn.wrong" });
    expect(() => lab.run(session.identify())).toThrow(/has no subsystem nqn.wrong/);
    expect(lab.network.connections[0].host.ended).toBe(true);
  });
});
