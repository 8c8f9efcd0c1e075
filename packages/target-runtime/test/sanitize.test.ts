import { randomUUID } from "node:crypto";
import { finished } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { GatedStore, MIB, noise, SECOND } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { read, write } from "../../../test/support/raw-host.js";
import { startInLab } from "../../../test/support/target-lab.js";

const [A, B] = ["nqn.2026-12.test:a", "nqn.2026-12.test:b"];
const [EXIT, ERASE, OVERWRITE, UNRESTRICTED, INVERT, KEEP] = [1, 2, 3, 8, 0x100, 0x200];
const [FAILED, IN_PROGRESS, DNR] = [0x1c, 0x1d, 0x4000];
const DATA = noise(4096);
const ZEROES = Buffer.alloc(4096);
const PATTERN = Buffer.alloc(4096, "78563412", "hex");

const codeOf = ({ status, doNotRetry }) => status | (doNotRetry ? DNR : 0);
const sanitize = ({ admin }, cdw10) =>
  codeOf(admin.command({ opcode: 0x84, cdw10, cdw11: 0x12345678 }));
const on = (nsid, command) => ({ ...command, nsid });

function logOf({ admin }) {
  const { data } = admin.getLog(0x81, 512);
  return { sprog: data.readUInt16LE(0), sstat: data.readUInt16LE(2), scdw10: data.readUInt32LE(4) };
}

function start(namespaces = ["size=1m"], extras = {}) {
  const started = startInLab({ namespaces }, extras);
  const a = started.host(A);
  expect(a.command(write(8, DATA)).status).toBe(0);
  return { ...started, a, wait: (seconds = 2) => started.lab.clock.advance(seconds * SECOND) };
}

/** With one image, whose writes are noted and can be made to fail. */
function startWithImage() {
  const store = Object.assign(new GatedStore(4 * MIB), { isOpen: true, written: [] });
  const { write } = store;
  store.write = (offset, data, done) => {
    store.written.push([offset / MIB, Buffer.from(data).readUInt32LE(0)]);
    if (store.isBroken) done(0x280);
    else write(offset, data, done);
  };
  const close = () => finished(undefined);
  const file = () => finished({ store, uuid: randomUUID(), blockBytes: 512, close });
  const started = start(["file=disk.img"], { stores: { file } });
  store.written = [];
  return { ...started, store };
}

describe("a block erase", () => {
  it("is advertised with overwrite, and without crypto erase", () => {
    const { a } = start();
    expect(a.admin.identify(1).data.readUInt32LE(328)).toBe(0x4000_0006);
    for (const action of [0, 4, 5, 7]) expect(sanitize(a, action)).toBe(DNR | 0x02);
    expect(sanitize(a, EXIT)).toBe(0);
    expect(a.command(read(8, 8)).data).toEqual(DATA);
  });

  it("runs in the background, with its progress in the log and an event at its end", () => {
    const { a, host, wait } = start();
    const other = host(B);
    const estimates = [1, 1, 0xffff_ffff, 1, 1, 0xffff_ffff].map((each, i) => [8 + 4 * i, 4, each]);
    expect(a.admin.getLog(0x81, 512).data).toEqual(packed(512, [0, 2, 0xffff], ...estimates));
    other.admin.post({ opcode: 0x0c });
    expect(sanitize(a, ERASE)).toBe(0);
    wait(0.5);
    expect(logOf(other)).toMatchObject({ sstat: 2, scdw10: ERASE });
    expect(logOf(other).sprog / 0x10000).toBeCloseTo(0.5, 1);
    wait();
    expect(other.admin.post()).toMatchObject([{ dw0: 0x81_01_06 }]);
    expect(logOf(a)).toEqual({ sprog: 0xffff, sstat: 0x101, scdw10: ERASE });
    expect(a.command(read(8, 8)).data).toEqual(ZEROES);
    a.command(write(0, DATA));
    expect(logOf(a).sstat).toBe(1);
  });

  it("has I/O and most admin commands refused meanwhile, even on a new connection", () => {
    const { a, host } = start();
    sanitize(a, ERASE);
    a.admin.close();
    const b = host(B);
    const { admin } = b;
    const refused = [
      b.command(read(8)),
      b.command(write(8, DATA)),
      b.command({ opcode: 0x00, nsid: 0xffff_ffff }),
      admin.command({ opcode: 0x84, cdw10: ERASE }),
      admin.command({ opcode: 0x14, cdw10: 1 }),
      admin.getLog(0x03, 512),
      admin.setFeature(0x84, 1, { nsid: 1 }),
    ];
    expect(refused.map(codeOf)).toEqual(refused.map(() => IN_PROGRESS));
    const allowed = [
      admin.identify(0, 1),
      admin.getLog(0x02, 512),
      admin.setFeature(0x06, 1),
      admin.command({ opcode: 0x18 }),
    ];
    expect(allowed.map(codeOf)).toEqual([0, 0, 0, 0]);
  });

  it("aborts a self-test", () => {
    const { a, wait } = start();
    a.admin.command({ opcode: 0x14, cdw10: 2 });
    sanitize(a, ERASE);
    wait();
    expect(a.admin.getLog(0x06, 564).data[4]).toBe(0x29);
  });

  it("is refused for write protection and for a reservation, and then erases nothing", () => {
    const { a, host, ask, wait } = start();
    ask("addNamespace", "size=1m,read-only");
    expect(sanitize(a, ERASE)).toBe(DNR | 0x20);
    ask("removeNamespace", "nsid=2");
    const b = host(B);
    b.command({ opcode: 0x0d, nsid: 1, data: packed(16, [8, 4, 5]) });
    b.command({ opcode: 0x11, nsid: 1, cdw10: 0x100, data: packed(16, [0, 4, 5]) });
    expect(sanitize(a, ERASE)).toBe(DNR | 0x83);
    wait();
    expect(a.command(read(8, 8)).data).toEqual(DATA);
    expect(sanitize(b, ERASE)).toBe(0);
  });

  it("leaves nothing for a loss of power to bring back, whenever that comes", () => {
    for (const delayNs of [0, 1e6, SECOND / 2, 2 * SECOND]) {
      const { lab, a, host, ask, pool, wait } = start(["size=1m,volatile-cache"]);
      a.command({ opcode: 0x00, nsid: 1 });
      for (let i = 0; i < 8; i++) a.command(write(8, noise(4096, i)));
      a.admin.stream.write(a.admin.capsule({ opcode: 0x84, cdw10: ERASE }));
      lab.clock.runUntil(() => a.admin.post().length > 0);
      lab.clock.advance(delayNs);
      ask("addFault", "kind=power-loss");
      wait();
      expect(host(A).command(read(8, 8)).data).toEqual(ZEROES);
      expect(pool.reserveSpare((64 * MIB) / 4096)).toBe(true);
    }
  });

  it("waits for a host that leaves its reads in the link, and then drops that link", () => {
    const { a, host, wait } = start();
    const [slow, stalled] = [host(B), host(B)];
    for (const queue of [slow, stalled]) {
      queue.stream.pause();
      queue.post(read(0, 2048));
    }
    sanitize(a, ERASE);
    wait(3);
    expect(logOf(a).sstat).toBe(2);
    slow.stream.resume();
    wait(3);
    expect(logOf(a).sstat).toBe(0x101);
    stalled.stream.resume();
    wait(1);
    expect([slow.isClosed, stalled.isClosed]).toEqual([false, true]);
  });

  it("stops at the operator's boundary, beyond which nobody notices it", () => {
    const { a, host, wait } = start([
      `size=1m,allowed-hosts=${A}`,
      `size=1m,allowed-hosts=${B}`,
      `size=1m,allowed-hosts=${B},read-only`,
    ]);
    const b = host(B);
    b.command(on(2, write(8, DATA)));
    b.admin.post({ opcode: 0x0c });
    expect(sanitize(a, ERASE)).toBe(0);
    expect(b.command(on(2, read(8, 8))).data).toEqual(DATA);
    expect(b.admin.getLog(0x03, 512).status).toBe(0);
    wait();
    expect(b.admin.post()).toEqual([]);
    expect(logOf(b)).toEqual({ sprog: 0xffff, sstat: 0, scdw10: 0 });
    expect(b.command(on(2, read(8, 8))).data).toEqual(DATA);
    expect(a.command(read(8, 8)).data).toEqual(ZEROES);
  });
});

describe("an overwrite", () => {
  it("deallocates afterwards, and counts sixteen passes for a count of zero", () => {
    const { a, wait } = start();
    sanitize(a, OVERWRITE);
    wait();
    expect(logOf(a).sstat).toBe(0x101 | (16 << 3));
    expect(a.command(read(8, 8)).data).toEqual(ZEROES);
  });

  it("with No-Deallocate fills a petabyte of memory under a small cap", () => {
    const { a, wait } = start(["size=1p"], { capBytes: MIB });
    sanitize(a, OVERWRITE | 0x20 | INVERT | KEEP);
    wait();
    expect(logOf(a).sstat).toBe(0x101 | (2 << 3));
    expect(a.command(read(8, 8)).data).toEqual(PATTERN);
    expect(a.command({ ...read(1, 8), cdw11: 300 }).data).toEqual(PATTERN);
    a.command(write(9, DATA.subarray(0, 512)));
    a.command({ opcode: 0x08, nsid: 1, cdw10: 15, cdw12: 1 });
    const expected = Buffer.concat([PATTERN, PATTERN]).fill(0, 3584, 4608);
    DATA.copy(expected, 512, 0, 512);
    expect(a.command(read(8, 16)).data).toEqual(expected);
  });

  it("with No-Deallocate gives metadata the pattern, and turns protection's checks off", () => {
    const { host, lab } = startInLab({ namespaces: ["size=1m,metadata=16,protection=1"] });
    const a = host(A);
    sanitize(a, OVERWRITE | KEEP);
    lab.clock.advance(2 * SECOND);
    const block = Buffer.from(PATTERN.subarray(0, 528)).fill(0xff, 520);
    const checked = { ...read(7, 2), cdw12: 0x1c00_0001, cdw14: 7, length: 1056 };
    expect(a.command(checked).data).toEqual(Buffer.concat([block, block]));
  });

  it("passes over an image's data, with the pattern last, and leaves its holes alone", () => {
    const { a, store, wait } = startWithImage();
    a.command(write(4096, DATA));
    store.written = [];
    sanitize(a, OVERWRITE | 0x20 | INVERT);
    wait();
    expect(store.written).toEqual([
      [0, 0xedcba987],
      [2, 0xedcba987],
      [0, 0x12345678],
      [2, 0x12345678],
    ]);
    expect(a.command(read(4096, 8)).data).toEqual(ZEROES);
    sanitize(a, OVERWRITE | 0x10 | KEEP);
    wait();
    expect(a.command(read(8184, 8)).data).toEqual(PATTERN);
  });
});

describe("an operation that fails", () => {
  function fail(cdw10) {
    const started = startWithImage();
    const { a, store, wait, lab } = started;
    store.isBroken = true;
    sanitize(a, OVERWRITE | cdw10);
    wait();
    store.isBroken = false;
    expect(logOf(a)).toMatchObject({ sprog: 0xffff, sstat: 3 });
    expect(lab.warnings).toEqual(["sanitize failed: namespace 1 met write-fault at its store"]);
    expect([a.command(read(8)), a.admin.getLog(0x03, 512)].map(codeOf)).toEqual([
      DNR | FAILED,
      DNR | FAILED,
    ]);
    return started;
  }

  it("can be left with Exit Failure Mode if it was unrestricted", () => {
    const { a } = fail(UNRESTRICTED);
    expect(sanitize(a, EXIT)).toBe(0);
    expect(a.command(read(8, 8)).data).toEqual(DATA);
    expect(logOf(a).sstat).toBe(3);
  });

  it("must otherwise be followed by one that succeeds", () => {
    const { a, wait } = fail(0);
    expect(sanitize(a, EXIT)).toBe(DNR | FAILED);
    expect(sanitize(a, ERASE | UNRESTRICTED)).toBe(DNR | FAILED);
    expect(sanitize(a, ERASE)).toBe(0);
    wait();
    expect(a.command(read(8, 8)).data).toEqual(ZEROES);
  });

  it("can be had from a fault, and shows in the target's status", () => {
    const { a, ask, wait } = start();
    const state = () => ask("getNamespace", "nsid=1").sanitize;
    ask("addFault", "status=sanitize-failed,opcode=sanitize,count=1");
    expect([sanitize(a, ERASE | UNRESTRICTED), state()]).toEqual([0, "running"]);
    wait();
    expect([logOf(a).sstat, state()]).toEqual([3, "failed"]);
    expect([sanitize(a, EXIT), state()]).toEqual([0, undefined]);
    expect(a.command(read(8, 8)).data).toEqual(DATA);
  });

  it("is one whose image the operator took away before it was erased", () => {
    const { lab, a, store, target, wait } = startWithImage();
    store.isOpen = false;
    sanitize(a, ERASE);
    lab.clock.after(SECOND, () => store.open());
    lab.run(target.verbs.removeNamespace("nsid=1"));
    wait();
    expect(logOf(a).sstat).toBe(3);
    expect(a.admin.getLog(0x03, 512).status).toBe(0);
  });
});
