import { FcipLink } from "@nvmeof/fibre-channel";
import { fcHostTransport, fcipTerms, serveFcip } from "@nvmeof/transport-fc";
import { Random } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import {
  bytesOf,
  commandUnit,
  createAssociation,
  createConnection,
  disconnect,
  encapsulate,
  hex,
  login,
  PRLI,
  RawPort,
  sqe,
} from "./raw-port.js";
import { GatedStore, MIB, noise, Lab, SECOND } from "../../../test/support/lab.js";
import { VirtualNetwork } from "../../../test/support/virtual-network.js";

const [DATA, XFER_RDY, SHORT, EXTENDED, ABTS, BA_ACC, BA_RJT] = [1, 5, 7, 8, 0x81, 0x84, 0x85];
const COMMAND = { rCtl: 0x06, type: 0x08 };

function start(options) {
  const lab = new Lab(options);
  const bound = { host: "127.0.0.1", port: 3225 };
  const serve = serveFcip(bound, lab, (port) => lab.target.addPort(port));
  const network = new VirtualNetwork(lab.clock, serve, bound);
  const newPort = () => new RawPort(lab, network.connect());
  return { lab, network, newPort, port: newPort() };
}

const read = (blocks, lba = 0) => sqe(0x02, blocks * 512, { 1: 1, 10: lba, 12: blocks - 1 });
const write = (blocks, lba = 0) => sqe(0x01, blocks * 512, { 1: 1, 10: lba, 12: blocks - 1 });
const FLUSH = sqe(0x00, 0, { 1: 1 });
const kinds = (frames) => frames.map(({ rCtl }) => rCtl);
const statusOf = ({ payload }) => (payload.readUInt16LE(30) >> 1) & 0x7ff;
const rejection = (code, why) =>
  hex(
    `01000000 00000020 00000001 00000008 ${code}000000 00000000 00000002 00000008 00${why}00 00000000`,
  );

describe("logging in", () => {
  it("goes through the fabric, the name server, PLOGI and PRLI", () => {
    const { port } = start();
    const [flogi] = port.send({ rCtl: 0x22, type: 1, dId: 0xfffffe }, login(4, 1n));
    expect(flogi).toMatchObject({ rCtl: 0x23, sId: 0xfffffe, dId: 0x010101, fCtl: 0x990000 });
    expect(flogi.payload.subarray(0, 20)).toEqual(
      hex("02000000 20200001 10000840 00002710 000007d0"),
    );

    port.join();
    const accepted = "01000000 fc020000 80020000 00000000";
    expect(port.askNames("0171", "00000028")).toEqual(hex(`${accepted} 80010100`));
    // Four bits for each type: 0x28 has the lowest of word 5, and they say target and discovery.
    expect(port.askNames("011f", "00010100")).toEqual(bytesOf(144, { 0: accepted, 39: [5] }));
    expect(port.askNames("0171", "00000008").subarray(8)).toEqual(hex("80010000 00090700"));

    expect(port.findTarget().els(login(3, port.wwpn)).subarray(20, 22)).toEqual(hex("3001"));
    expect(port.els(PRLI)).toEqual(hex("02140018 28000100 00000000 00000000 00000018 00000000"));
  });

  it("is needed to reach anything beyond the fabric", () => {
    const { port } = start();
    expect(port.els(login(3, 1n), 0x010100)).toBeUndefined();
    expect(port.askNames("0171", "00000028")).toBeUndefined();
    port.join();
    expect(port.send({ rCtl: 0x22, type: 1, dId: 0x010100, sId: 0x010105 }, login(3, 1n))).toEqual(
      [],
    );
  });

  it("is asked for with LS_RJT and LOGO before PLOGI, and with PRLO before PRLI", () => {
    const { lab, port } = start();
    port.join().findTarget();
    expect(port.els(PRLI)).toEqual(hex("01000000 00091e00"));
    expect(port.linkService(createAssociation()).subarray(0, 8)).toEqual(hex("05000000 00010100"));
    port.els(login(3, port.wwpn));
    expect(port.linkService(createAssociation()).subarray(0, 8)).toEqual(hex("21100014 28000000"));
    expect(lab.subsystem.controllers.size).toBe(0);
  });

  it("is refused to a port with the target's name, with tiny frames, or for SCSI", () => {
    const { port } = start();
    const plogi = port.join().findTarget().els(login(3, port.wwpn));
    expect(port.els(login(4, plogi.readBigUInt64BE(20)), 0xfffffe)).toEqual(
      hex("01000000 00090d00"),
    );
    expect(port.els(login(3, port.wwpn, 128))).toEqual(hex("01000000 00030000"));
    expect(port.els(bytesOf(20, { 0: "20100014 08002000" }))).toEqual(hex("01000000 000b2c00"));
  });

  it("lets no port change another's entry in the name server", () => {
    const { port } = start();
    const reply = port.join().askNames("021f", "00010100 00000028");
    expect(reply.subarray(8)).toEqual(hex("80010000 00091000"));
    expect(port.askNames("011f", "00010100")[39]).toBe(5);
  });

  it.each([
    ["LOGO", (port) => port.els(bytesOf(16, { 0: [5] }))],
    ["PRLO", (port) => port.els(bytesOf(20, { 0: "21100014 28" }))],
    ["a second PLOGI", (port) => port.els(login(3, port.wwpn))],
    ["the link's loss", (port) => (port.stream.close(), port.take())],
  ])("is undone by %s, which ends the port's associations", (_, leave) => {
    const { lab, port } = start();
    port.logIn().associate();
    expect(lab.subsystem.controllers.size).toBe(1);
    leave(port);
    expect(lab.subsystem.controllers.size).toBe(0);
  });

  it("does not keep a link open for long with no association", () => {
    const { lab, port, newPort } = start();
    const busy = newPort().logIn().associate();
    port.logIn();
    lab.clock.advance(31 * SECOND);
    expect([port.closed, busy.closed]).toEqual(["the peer closed it", undefined]);
  });
});

describe("the link services", () => {
  it("create an association and a connection, and disconnect from both ends", () => {
    const { port } = start();
    const answering = (code) => `00000001 00000008 ${code}000000 00000000`;
    const id = "00000000 00010000";
    expect(port.logIn().linkService(createAssociation())).toEqual(
      hex(`02000000 00000030 ${answering("03")} 00000007 00000008 ${id} 00000006 00000008 ${id}`),
    );
    expect(port.linkService(createConnection(hex(id), 9, 1, 1))).toEqual(
      hex(`02000000 00000020 ${answering("04")} 00000006 00000008 00000000 00010009`),
    );
    expect(port.send({ rCtl: 0x32, type: 0x28 }, disconnect(hex(id)))).toMatchObject([
      { rCtl: 0x32, type: 0x28, fCtl: 0x290000, payload: disconnect(hex(id)) },
      { rCtl: 0x33, fCtl: 0x990000, payload: hex(`02000000 00000010 ${answering("05")}`) },
    ]);
    expect(port.linkService(createConnection(hex(id), 1, 1, 1))).toEqual(rejection("04", "4000"));
  });

  it("take a Create Association with no padding, as early hosts send it", () => {
    expect(
      start()
        .port.logIn()
        .linkService(createAssociation(8, 31, 592))[0],
    ).toBe(2);
  });

  it.each([
    ["a short request", () => createAssociation(8, 31, 588), "03", "032d"],
    ["a list longer than its frame", () => createAssociation().subarray(0, 600), "03", "032d"],
    ["an ERSP ratio of 0", () => createAssociation(0), "03", "4240"],
    ["an ERSP ratio beyond the queue", () => createAssociation(32), "03", "4240"],
    ["a queue of one entry", (id) => createConnection(id, 2, 1, 0), "04", "4243"],
    ["a QID that is taken", (id) => createConnection(id, 1, 1, 1), "04", "4242"],
    ["the admin queue's QID", (id) => createConnection(id, 0, 1, 1), "04", "4242"],
    ["an unknown association", () => disconnect(Buffer.alloc(8, 9)), "05", "4000"],
    ["Disconnect Connection", () => bytesOf(40, { 0: [6] }), "06", "0b00"],
  ])("reject %s", (_, request, code, why) => {
    const port = start().port.logIn().associate();
    expect(port.linkService(request(port.association))).toEqual(rejection(code, why));
  });

  it("take a request in several frames, but only one at a time, and up to 8 KiB", () => {
    const port = start().port.logIn();
    const request = createAssociation();
    const part = (oxId, seqCnt, bytes, fCtl = 0x200000) =>
      port.send({ rCtl: 0x32, type: 0x28, oxId, seqCnt, fCtl, sof: seqCnt ? 0x36 : 0x2e }, bytes);
    for (const oxId of [1, 2]) part(oxId, 0, request.subarray(0, 512));
    expect(part(1, 1, request.subarray(512), 0x290000)).toEqual([]);
    expect(part(2, 1, request.subarray(512), 0x290000)[0].payload[0]).toBe(2);
    const answers = [0, 1, 2, 3, 4].map((seqCnt) => kinds(part(3, seqCnt, Buffer.alloc(2048))));
    expect(answers).toEqual([[], [], [], [], [ABTS]]);
  });

  it("give one port no more than 256 associations", () => {
    const port = start().port.logIn();
    for (let i = 0; i < 256; i++)
      expect(port.linkService(createAssociation(8, 31, 592))[0]).toBe(2);
    expect(port.linkService(createAssociation())).toEqual(rejection("03", "4300"));
  });
});

describe("a command", () => {
  it("has its write data asked for, and its read data sent in a sequence of frames", () => {
    const port = start().port.logIn().associate();
    const data = noise(4608);
    const [ready] = port.command(port.io, write(9));
    expect(ready).toMatchObject({ rCtl: XFER_RDY, type: 8, fCtl: 0x890000 });
    expect(ready.payload).toEqual(hex("00000000 00001200 00000000"));
    expect(port.data(ready, data)).toMatchObject([{ rCtl: SHORT, rxId: ready.rxId }]);
    expect(port.command(port.io, read(9))).toMatchObject([
      { rCtl: DATA, sof: 0x2e, fCtl: 0x800008, seqCnt: 0, payload: data.subarray(0, 2048) },
      { rCtl: DATA, sof: 0x36, fCtl: 0x800008, seqCnt: 1, offset: 2048 },
      { sof: 0x36, fCtl: 0x880008, seqCnt: 2, offset: 4096, payload: data.subarray(4096) },
      { rCtl: SHORT, sof: 0x2e, fCtl: 0x990000, seqCnt: 3, payload: Buffer.alloc(12) },
    ]);
  });

  it("is sent no frame larger than its port takes", () => {
    const port = start().port.logIn(1024).associate();
    expect(port.command(port.io, read(4)).map(({ payload }) => payload.length)).toEqual([
      1024, 1024, 12,
    ]);
  });

  it("fails if its IU and its SGL disagree", () => {
    const port = start().port.logIn().associate();
    expect(port.command(port.io, read(8), 512).map(statusOf)).toEqual([0x0f]);
    const backwards = commandUnit(port.io, write(1)).fill(2, 7, 8);
    expect(port.send(COMMAND, backwards).map(statusOf)).toEqual([0x02]);
    expect(port.command(port.io, write(1).fill(0x01, 39, 40)).map(statusOf)).toEqual([0x11]);
  });
});

describe("an extended response", () => {
  it("comes once in each ERSP ratio, numbered, with the queue's head", () => {
    const port = start().port.logIn().associate({ erspRatio: 3 });
    const frames = Array.from({ length: 6 }, () => port.command(port.io, FLUSH)[0]);
    expect(kinds(frames)).toEqual([SHORT, SHORT, EXTENDED, SHORT, SHORT, EXTENDED]);
    // The Connect had the first RSN, and the first entry.
    expect(frames[5].payload).toEqual(
      hex("00000008 00000003 00000000 00000000 00000000 00000000 0700 0100 3412 0000"),
    );
  });

  it.each([
    ["an error", "io", read(1, 2 ** 30)],
    ["a result", "admin", sqe(0x0a, 0, { 10: 7 })],
    ["a Fabrics command", "admin", sqe(0x7f, 0, { 11: 0x14, 12: 0x460001 })],
    ["less data than was announced", "io", sqe(0x00, 0, { 1: 1 }), 512],
  ])("is due for %s", (_, queue, entry, length) => {
    const port = start().port.logIn().associate();
    expect(kinds(port.command(port.admin, sqe(0x18, 0)))).toEqual([SHORT]);
    expect(kinds(port.command(port[queue], entry, length))).toEqual([EXTENDED]);
  });

  it("is due for each half of a fused pair", () => {
    const port = start().port.logIn().associate();
    port.post(COMMAND, commandUnit(port.io, sqe(0x05, 512, { 1: 1 }, 0x41)));
    const pending = port.command(port.io, sqe(0x01, 512, { 1: 1 }, 0x42).fill(9, 2, 3));
    const responses = [];
    for (const frame of pending) {
      if (frame.rCtl === XFER_RDY) pending.push(...port.data(frame, Buffer.alloc(512)));
      else responses.push([frame.rCtl, statusOf(frame)]);
    }
    expect(responses).toEqual([
      [EXTENDED, 0],
      [EXTENDED, 0],
    ]);
  });

  it("is due while the queue is nine tenths full", () => {
    const store = new GatedStore();
    const port = start({ store }).port.logIn().associate({ erspRatio: 20, sqsize: 20 });
    for (let i = 0; i < 20; i++) port.command(port.io, read(1).fill(i, 2, 3));
    store.open();
    const responses = kinds(port.take()).filter((kind) => kind !== DATA);
    expect(responses).toEqual([...Array(3).fill(EXTENDED), ...Array(17).fill(SHORT)]);
  });
});

describe("ABTS", () => {
  const abts = ({ oxId, rxId }) => ({ rCtl: ABTS, type: 0, fCtl: 0x090000, oxId, rxId });

  it("is accepted for an open exchange, which then sends nothing, and rejected for any other", () => {
    const store = new GatedStore();
    const port = start({ store }).port.logIn().associate();
    const oxId = port.post(COMMAND, commandUnit(port.io, read(1)));
    const [accepted] = port.send(abts({ oxId }));
    expect(accepted).toMatchObject({ rCtl: BA_ACC, type: 0, oxId, fCtl: 0x990000 });
    expect(accepted.payload).toEqual(
      bytesOf(12, { 4: [oxId >> 8, oxId & 255], 6: "ffff 0000 ffff" }),
    );
    store.open();
    expect(port.send(abts({ oxId }))).toMatchObject([{ rCtl: BA_RJT, payload: hex("00030300") }]);
  });

  it("answers a gap in write data, and none of that data is written", () => {
    const store = new GatedStore();
    const port = start({ store }).port.logIn().associate();
    const [ready] = port.command(port.io, write(12));
    expect(port.data(ready, noise(6144), (index) => index !== 1)).toMatchObject([
      { rCtl: ABTS, type: 0, fCtl: 0x890000, oxId: ready.oxId, rxId: ready.rxId },
    ]);
    expect(store.calls).toEqual([]);
  });

  it("answers more data than was asked for", () => {
    const { lab, port } = start();
    const [ready] = port.logIn().associate().command(port.io, write(1));
    expect(kinds(port.data(ready, noise(1024)))).toEqual([ABTS]);
    expect(lab.warnings).toEqual([expect.stringMatching(/1024 bytes at 0 that were not asked/)]);
  });

  it("goes out for each open exchange before a Disconnect", () => {
    const { lab, port } = start();
    port.logIn().associate().command(port.io, write(1));
    port.command(port.admin, sqe(0x0c, 0));
    for (const controller of lab.subsystem.controllers.values()) controller.destroy("a test");
    expect(kinds(port.take())).toEqual([ABTS, ABTS, 0x32]);
  });
});

describe("what a host can make the target hold", () => {
  it("is 64 MiB of write data, after which XFER_RDY waits", () => {
    const port = start({ limits: { maxActiveCommands: Infinity } })
      .port.logIn()
      .associate();
    for (let i = 0; i < 66; i++)
      port.post(COMMAND, commandUnit(port.io, write(2048).fill(i, 2, 3)));
    const ready = port.take();
    expect(ready).toHaveLength(64);
    const { oxId, rxId } = ready[0];
    const after = port.send({ rCtl: ABTS, type: 0, fCtl: 0x090000, oxId, rxId });
    expect(kinds(after)).toEqual([BA_ACC, XFER_RDY]);
  });

  it("is little more than a window of answers that it does not read", () => {
    const port = start().port.logIn().associate();
    port.stream.pause();
    const identify = commandUnit(port.admin, sqe(0x06, 4096, { 10: 1 }));
    for (let i = 0; i < 200; i++) port.post(COMMAND, identify);
    expect(port.take()).toEqual([]);
    expect(port.stream.unread).toBeLessThan(270_000);
    port.stream.resume();
    expect(kinds(port.take()).filter((kind) => kind !== DATA)).toHaveLength(200);
  });
});

describe("a malformed frame", () => {
  const flush = (port, oxId = 1) =>
    encapsulate({ ...COMMAND, dId: port.target, sId: port.id, oxId }, commandUnit(port.io, FLUSH));

  it("is dropped if its CRC is bad, and the link goes on", () => {
    const port = start().port.logIn().associate();
    port.stream.write(Buffer.concat([flush(port, 1).fill(1, 100, 101), flush(port, 2)]));
    expect(port.take()).toMatchObject([{ rCtl: SHORT, oxId: 2 }]);
  });

  it.each([0, 13, 15, 30, 159])("ends its link if byte %i breaks the encapsulation", (at) => {
    const { lab, port } = start();
    port.stream.write(flush(port.logIn().associate()).fill(0x77, at, at + 1));
    expect([port.take(), port.closed]).toEqual([[], "the peer closed it"]);
    expect(lab.warnings).toEqual(["ended a connection because it broke the FCIP framing"]);
    expect(lab.subsystem.controllers.size).toBe(0);
  });

  it("aborts its own exchange, and no association of the same port", () => {
    const port = start().port.logIn().associate();
    const first = port.io;
    const unit = commandUnit(port.associate().io, FLUSH);
    for (const bad of [unit.subarray(0, 92), Buffer.from(unit).fill(0, 0, 1), unit.fill(7, 8, 9)]) {
      expect(kinds(port.send(COMMAND, bad))).toEqual([ABTS]);
    }
    expect(kinds([first, port.io].flatMap((io) => port.command(io, FLUSH)))).toEqual([
      SHORT,
      SHORT,
    ]);
  });

  it("cannot name another port's association or connection", () => {
    const { port, newPort } = start();
    const other = newPort().logIn().associate();
    expect(port.logIn().linkService(disconnect(other.association))).toEqual(
      rejection("05", "4000"),
    );
    expect(kinds(port.command(other.io, FLUSH))).toEqual([ABTS]);
    expect(kinds(other.command(other.io, FLUSH))).toEqual([SHORT]);
  });

  it("of any shape leaves another host's association and data alone", () => {
    const { lab, network, newPort } = start();
    const dial = (settle) =>
      network.dial(({ value }) => settle({ value: new FcipLink(value, "client") }));
    const transport = fcHostTransport({ name: "FC", clock: lab.clock, dial, terms: fcipTerms(1) });
    const { session, disk } = lab.connect({ transport });
    const data = noise(65_536);
    lab.wait((done) => disk.write(32 * MIB, data, done));

    const random = new Random(Number(process.env.TEST_SEED ?? 0));
    const pick = (choices) => choices[random.below(choices.length)];
    let answers = 0;
    for (let round = 0; round < 40; round++) {
      const port = newPort().logIn().associate();
      const samples = [
        [
          { rCtl: 0x22, type: 1, dId: pick([port.target, 0xfffffc, 0xfffffe]) },
          login(pick([3, 4]), 5n),
        ],
        [{ rCtl: 0x22, type: 1 }, PRLI],
        [{ rCtl: 0x02, type: 0x20, dId: 0xfffffc }, bytesOf(52, { 0: "01000000 fc020000 0217" })],
        [{ rCtl: 0x32, type: 0x28 }, createAssociation(8, 31, 592).fill(0, 80)],
        [{ rCtl: 0x32, type: 0x28 }, createConnection(port.association, 2, 1, 1)],
        [{ rCtl: ABTS, type: 0, fCtl: 0x090000 }, Buffer.alloc(0)],
        ...Array(8).fill([COMMAND, commandUnit(port.io, pick([read(1), write(1), write(8)]))]),
        ...Array(8).fill([{ rCtl: DATA, type: 8, fCtl: 0x090008 }, noise(512)]),
      ];
      for (let i = 0; i < 30; i++) {
        const [fields, sample] = pick(samples);
        const words = pick([Infinity, Infinity, random.below(sample.length / 4 + 1)]);
        const payload = Buffer.from(sample.subarray(0, 4 * words));
        // Not the SQE: a well-formed write may go where it likes.
        payload[random.below(24)] = random.below(256);
        const odd = pick([
          {},
          {},
          { fCtl: random.below(2 ** 24) },
          { rCtl: random.below(256) },
          { sof: 0x36 },
        ]);
        port.post({ ...fields, oxId: random.below(4), ...odd }, payload);
      }
      answers += port.take().length;
    }

    const back = Buffer.alloc(data.length);
    lab.wait((done) => disk.read(32 * MIB, back, done));
    expect([answers > 200, back.equals(data), session.state]).toEqual([true, true, "live"]);
    expect(lab.warnings.filter((warning) => /reconnect/.test(warning))).toEqual([]);
  });
});
