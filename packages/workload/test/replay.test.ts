import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { changesData, IOLOG_HEADER, planRun, readJobs, tieAmong } from "@nvmeof/workload";
import { blktraceOf, KIND, STEP } from "../../../test/support/blktrace.js";
import {
  environmentWith,
  FakeDevice,
  flags,
  MIB,
  readFlags,
  run,
} from "../../../test/support/workload.js";

type Files = Record<string, string | Uint8Array>;

const v2 = (...lines: string[]) => ["fio version 2 iolog", ...lines, ""].join("\n");
const v3 = (...lines: string[]) => ["fio version 3 iolog", ...lines, ""].join("\n");
const filesOf = (log): Files =>
  typeof log === "string" || ArrayBuffer.isView(log) ? { log } : log;

const read = (log, options = "", input = {}) =>
  readJobs(
    { options: flags(`ioengine=libaio read_iolog=log ${options}`.trim()), ...input },
    environmentWith(filesOf(log)),
  );
const replay = (log, options = "", device = new FakeDevice({ latencyNs: 10_000 })) =>
  run(read(log, options), device, 1, environmentWith(filesOf(log)).readIolog);
/** Each I/O that the disk saw, after the time in microseconds. */
const seen = ({ device }) =>
  device.log.map(({ atNs, kind, offset, length }) => `${atNs / 1000} ${kind} ${offset} ${length}`);
const timesOf = ({ device }) => device.log.map(({ atNs }) => atNs / 1000);

const MIXED = v3(
  "20 /dev/sdb add",
  "300 /dev/sdb open",
  "500 /dev/sdb write 8192 4096",
  "1500 /dev/sdb read 512 1024",
  "1600 /dev/sdb sync 18446744073709551615 0",
  "2500 /dev/sdb trim 65536 65536",
  "4500 /dev/sdb datasync 0 0",
  "4600 /dev/sdb close",
);

describe("a replay", () => {
  test("issues the log's I/Os in its order and at its times", () => {
    const outcome = replay(MIXED);
    expect(seen(outcome)).toEqual([
      "0 write 8192 4096",
      "1000 read 512 1024",
      "1100 flush 0 0",
      "2000 trim 65536 65536",
      "4000 flush 0 0",
    ]);
    const [{ read, write, trim, error }] = outcome.report.jobs;
    expect([read.io_bytes, write.io_bytes, trim.io_bytes, error]).toEqual([1024, 4096, 65536, 0]);
  });

  test.each([
    ["replay_no_stall=1", [0, 10, 20, 30, 40]],
    ["replay_no_stall=1 iodepth=4", [0, 0, 0, 0, 10]],
    ["replay_time_scale=200", [0, 500, 550, 1000, 2000]],
    ["replay_time_scale=50 startdelay=1ms", [1000, 3000, 3200, 5000, 9000]],
    ["replay_skip=read,sync", [0, 2000]],
    ["runtime=1500us", [0, 1000, 1100]],
    [
      "loops=3 time_based runtime=1 size=4k number_ios=1 read_iolog_chunked=1",
      [0, 1000, 1100, 2000, 4000],
    ],
    ["end_fsync=1", [0, 1000, 1100, 2000, 4000, 4010]],
  ])("with %s", (options, times) => {
    expect(timesOf(replay(MIXED, options))).toEqual(times);
  });

  test("catches up after a slow I/O, and keeps to a rate", () => {
    const log = v3(...[0, 100, 200, 1000].map((us) => `${us} d read ${512 * us} 512`));
    const device = new FakeDevice({ latencyNs: ({ offset }) => (offset === 0 ? 500_000 : 10_000) });
    expect(timesOf(replay(log, "", device))).toEqual([0, 500, 510, 1000]);
    expect(timesOf(replay(log, "rate_iops=1000"))).toEqual([0, 1000, 2000, 3000]);
  });

  test("of version 2 waits where it says to, and tells of fio's own reading", () => {
    const log = v2(
      "d add",
      "d read 0 512",
      "d wait 300 0",
      "d wait 99 0",
      "d read 512 512",
      "d wait 200 0",
      "d write 0 512",
    );
    expect(timesOf(replay(log))).toEqual([0, 300, 500]);
    expect(read(log).notes).toEqual([expect.stringMatching(/^log:4: a wait .* milliseconds/)]);
  });

  test("plays recordings that fio has appended one after another", () => {
    const log =
      v3("700 d read 0 512", "900 d read 512 512") + v3("5 d read 1024 512", "105 d read 0 512");
    expect(timesOf(replay(log))).toEqual([0, 200, 210, 300]);
    expect(read(log).notes).toEqual([expect.stringMatching(/^log:4: another recording/)]);
  });

  test("scales offsets, aligns them, and widens an I/O to whole blocks", () => {
    const log = v2("d read 1000000 512", "d write 70000 100");
    expect(seen(replay(log, "replay_scale=4 replay_align=4k"))).toEqual([
      "0 read 249856 512",
      "10 write 16384 512",
    ]);
  });

  test("gives the clones their logs in turn, and names a device for each name", () => {
    const logs = { log: v2("n10 read 0 512"), other: v2("n9 read 512 512") };
    const options = "read_iolog=log:other numjobs=3";
    expect(replay(logs, options).device.offsets("read")).toEqual([0, 512, 0]);
    expect(read(logs, options).jobs[0].filenames).toEqual(["n9", "n10"]);
    expect(read(logs, `${options} replay_redirect=x`).jobs[0].filenames).toEqual(["x"]);
    expect(read(logs, "read_iolog=log:other").notes.join()).toContain("it takes numjobs=2");
  });

  test("changes data only if its log does, whatever rw says", () => {
    expect(changesData(read(v2("d trim 0 512"), "rw=read").jobs[0])).toBe(true);
    expect(changesData(read(MIXED, "rw=write replay_skip=write,trim").jobs[0])).toBe(false);
    expect(() => read(MIXED, "", { readOnly: true })).toThrow("add replay_skip=write,trim");
  });

  test("needs no buffer for a large trim", () => {
    const jobSet = read(v2("d trim 0 4294966784", "d read 0 4096"), "iodepth=4");
    const { phases } = planRun(jobSet, () => ({ sizeBytes: 2 ** 32, blockBytes: 512 }));
    expect(phases[0][0].bufferBytes).toBe(4 * 4096);
  });

  test("verifies what it has written", () => {
    const log = v2("d write 0 8192", "d write 4096 8192", "d read 512 1024", "d trim 0 512");
    const options = "verify=crc32c iodepth=4";
    expect(replay(log, options, new FakeDevice({ stores: true })).failures).toEqual([]);
    const lossy = new FakeDevice({ stores: true });
    lossy.tamper = ({ kind, offset }) => (kind === "write" && offset === 4096 ? "skip" : undefined);
    expect(replay(log, options, lossy).failures.join()).toContain("verify failed");
  });

  test("reads no further ahead of the disk than one chunk, and keeps none of the log", () => {
    const lines = Array.from(
      { length: 20_000 },
      (_, index) => `d read ${(1000 + (index % 1000)) * 512} 512`,
    );
    const log = Buffer.from(v2(lines.join("\n")));
    const jobSet = read(log);
    expect(JSON.stringify(jobSet).length).toBeLessThan(4000);
    const device = new FakeDevice();
    const leads = [];
    run(jobSet, device, 1, (path, position, into) => {
      leads.push(position + into.length - device.log.length * (lines[0].length + 1));
      return environmentWith({ log }).readIolog(path, position, into);
    });
    expect(device.log).toHaveLength(20_000);
    expect(Math.max(...leads)).toBeLessThan(17 * 1024);
  });

  test.each([
    ["a write", v2("d read 0 512", "d write 0 512"), 1],
    ["another offset", v2("d read 512 512", "d read 0 512"), 2],
    ["a longer read", v2("d read 0 1024"), 0],
    ["nonsense", "nonsense", 0],
  ])("fails if its log has come to hold %s since it was checked", (_, log, ios) => {
    const jobSet = read(v2("d read 0 512", "d read 512 512"));
    const { failures, device, report } = run(
      jobSet,
      new FakeDevice(),
      1,
      environmentWith({ log }).readIolog,
    );
    expect(failures).toEqual([expect.stringContaining("log has changed since it was checked")]);
    expect(device.log.map(({ kind }) => kind)).toEqual(Array(ios).fill("read"));
    expect(report.jobs[0].error).not.toBe(0);
  });
});

describe("a log's text", () => {
  const long = v3(...Array.from({ length: 3000 }, (_, index) => `${index * 20} dé read 0 512`));
  test.each([
    ["Windows's line ends", (text) => text.replaceAll("\n", "\r\n")],
    ["carriage returns", (text) => text.replaceAll("\n", "\r")],
    ["no last line end", (text) => text.trim()],
    [
      "tabs, blank lines and comments",
      (text) => text.replaceAll(" read", "\tread").replaceAll("\n", " \n\n# a\n"),
    ],
    ["a byte-order mark", (text) => `\ufeff${text}`],
    ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ])("may have %s", (_, saved) => {
    const [clean, other] = [long, saved(long)].map((log) => read(log).jobs[0].replay.logs[0]);
    expect(other).toMatchObject({
      ios: 3000,
      durationNs: clean.durationNs,
      devices: [{ name: "dé" }],
    });
  });

  test("keeps its line numbers where a chunk ends between the halves of a line end", () => {
    for (const pad of Array(16).keys()) {
      const log = v2(" ".repeat(pad), ...Array(2000).fill("d read 0 512"), "oops").replaceAll(
        "\n",
        "\r\n",
      );
      expect(() => read(log)).toThrow(/^log:2003: /);
    }
  });

  test.each([
    ["", "log:1: this is no I/O log"],
    ["read,0,4096\n", "log:1: this is no I/O log"],
    ["\0".repeat(40_000), "log:1: this is no I/O log"],
    [v2("d add"), "log has no reads, writes or trims"],
    [
      v2("d read 0 512", "d read 0"),
      'log:3: cannot read "d read 0"; a line is NAME ACTION OFFSET LENGTH',
    ],
    [v2("5 d read 0 512"), "log:2: cannot read"],
    [v3("d read 0 512"), "log:2: cannot read"],
    [v3("0.5 d read 0 512"), 'log:2: the time must be a whole number in digits, not "0.5"'],
    [v3("1 d raed 0 512"), 'log:2: there is no action "raed"; did you mean read?'],
    [v3("1 d read -512 512"), "log:2: the offset must be a whole number"],
    [v3("1 d read 0 4k"), "log:2: the length must be a whole number"],
    [v3("1 d read 0 0"), "log:2: a read cannot have a length of 0"],
    [v3("1 d read 0 4294967296"), "log:2: the length may be at most 4294967295"],
    [v3("1 d read 9007199254740992 512"), "log:2: the offset may be at most"],
    [v3("1 d wait 100 0"), "log:2: version 3 has no wait"],
    [v3("x".repeat(40_000)), "log:2: a line may have at most 4096 characters"],
    [
      v2(...Array.from({ length: 1025 }, (_, n) => `d${n} read 0 512`)),
      "log:1026: a log may name 1024 devices",
    ],
  ])("is refused, case %#", (log, message) => {
    expect(() => read(log)).toThrow(message);
  });

  test("must fit its disk, and does with the options that the refusal names", () => {
    const log = v2("d read 0 512", `d write ${5 * MIB} 4096`, `d read ${3 * MIB} 512`);
    expect(() => replay(log)).toThrow(
      /^log:3: .*5246976.* 1 MiB; .*replay_scale=6 and replay_align=4096$/,
    );
    expect(replay(log, "replay_scale=6 replay_align=4096").device.log).toHaveLength(3);
  });

  test("runs on the whole blocks that it touches, and counts its own bytes", () => {
    const log = v2("d read 0 4096", "d write 4000 100");
    const device = new FakeDevice({ blockBytes: 4096, latencyNs: 10_000 });
    expect(planRun(read(log), () => device).notes).toEqual([
      expect.stringMatching(/^log:3: .* 4096 bytes/),
    ]);
    const outcome = replay(log, "", device);
    expect(seen(outcome)).toEqual(["0 read 0 4096", "10 write 0 8192"]);
    expect(outcome.report.jobs[0].write.io_bytes).toBe(100);
  });

  test.each([
    ["read_iolog=-", "save it to a file"],
    ["read_iolog=gone", "gone: cannot read this log: no such file"],
    ["replay_align=1000", "must be a power of 2"],
    ["replay_skip=flush", "replay_skip=flush"],
    ["replay_time_scale=0", "must be at least 1"],
    ["zonemode=zbd", "zonemode is not supported with read_iolog"],
  ])("cannot be replayed with %s", (options, message) => {
    expect(() => read(MIXED, options)).toThrow(message);
  });
});

describe("a blktrace file", () => {
  const records = [
    { us: 0, kind: KIND.notify, step: 1, dataBytes: 40_000 },
    { us: 5000, kind: KIND.read, sector: 8, bytes: 4096 },
    { us: 5100, kind: KIND.write | KIND.sync, sector: 64, bytes: 512 },
    { us: 5150, kind: KIND.read, step: STEP.issued, sector: 8, bytes: 4096 },
    { us: 5200, kind: KIND.read, step: STEP.completed, sector: 8, bytes: 4096 },
    { us: 6000, kind: KIND.write | KIND.flush | KIND.fua, sector: 16, bytes: 1024 },
    { us: 7000, kind: KIND.write | KIND.discard, sector: 128, bytes: 8192, minor: 1 },
    { us: 8000, kind: KIND.write | KIND.flush },
  ];

  test.each([true, false])("replays what was queued; little-endian: %s", (isLittle) => {
    const device = new FakeDevice({ latencyNs: 10_000 });
    const write = vi.spyOn(device, "write");
    expect(seen(replay(blktraceOf(records, isLittle), "", device))).toEqual([
      "0 read 4096 4096",
      "100 write 32768 512",
      "1000 flush 0 0",
      "1000 write 8192 1024",
      "2000 trim 65536 8192",
      "3000 flush 0 0",
    ]);
    expect(write.mock.calls.map((call) => call[3])).toEqual([false, true]);
  });

  test("that Linux wrote, of mkfs.ext4 and fio, has what blkparse lists", () => {
    const log = readFileSync(new URL("../../../test/fixtures/ext4.blktrace.bin", import.meta.url));
    const { device } = replay(log, "replay_no_stall=1", new FakeDevice({ sizeBytes: 64 * MIB }));
    const totals = ["read", "write", "trim", "flush"].map((wanted) => {
      const ios = device.log.filter(({ kind }) => kind === wanted);
      return [ios.length, ios.reduce((sum, { offset, length }) => sum + offset + length, 0)];
    });
    expect(totals).toEqual([
      [212, 1269115904],
      [211, 1688200192],
      [2, 67109888],
      [15, 0],
    ]);
  });

  test("gives the job its devices, and its depth unless it has one", () => {
    expect(read(blktraceOf(records)).jobs[0]).toMatchObject({
      filenames: ["259:0", "259:1"],
      iodepth: 2,
    });
    expect(read(blktraceOf(records), "iodepth=1").jobs[0].iodepth).toBe(1);
  });

  test("is refused with the number of a record that is cut short or damaged", () => {
    const whole = blktraceOf(records);
    expect(() => read(whole.subarray(0, -1))).toThrow("log, record 8: the file ends");
    expect(() => read(whole.subarray(0, 30_000))).toThrow("log, record 1: the file ends");
    expect(() => read(Buffer.concat([whole, Buffer.alloc(48)]))).toThrow(
      "log, record 9: it is damaged",
    );
    expect(() => read(Buffer.from(whole).fill(6, 0, 1))).toThrow("log, record 1: it has version 6");
  });
});

describe("write_iolog", () => {
  const job = "ioengine=libaio rw=randrw bsrange=512-8k fsync=3 size=64k iodepth=2 write_iolog=log";

  test("writes one log for all clones and phases, which replays as the same I/Os", () => {
    const jobs = `${job} name=a numjobs=2 name=b stonewall`;
    const first = run(jobs, new FakeDevice({ latencyNs: 10_000 }));
    expect(first.logs.log).toMatch(
      /^1 namespace add\n1 namespace open\n1 namespace (read|write) \d+ \d+\n/,
    );
    expect(seen(replay(IOLOG_HEADER + first.logs.log, "iodepth=8"))).toEqual(seen(first));
    expect(tieAmong(readFlags(jobs).jobs)).toBe("write_iolog");
  });
});
