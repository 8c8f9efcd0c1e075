import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compare, runJobs } from "@nvmeof/api";
import { describe, expect, it } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";

const logOf = (lines: string[]) =>
  fileOf(["fio version 3 iolog", ...lines, ""].join("\n"), "app.log");
const iosIn = (path) => readFileSync(path, "utf8").match(/(?<=^\d+ )\S+ \w+ \d+ \d+$/gm);

describe("a live replay", () => {
  it("is refused before any I/O by the guard, by a small namespace, and by its last line", async () => {
    const image = join(scratchFolder(), "disk.img");
    const target = await startTarget({ namespaces: [`file=${image},size=1m`] });
    const commands = [];
    target.trace("queue=io,nsid=1", ({ opcode }) => commands.push(opcode));
    const replay = (last, settings = {}) =>
      runJobs({
        target: target.url,
        jobs: [{ read_iolog: logOf(["0 d read 0 512", last]) }],
        ...settings,
      });
    await expect(replay("1 d trim 0 512")).rejects.toMatchObject({ code: "writes-refused" });
    await expect(replay("1 d read 1048576 512")).rejects.toThrow(/app\.log:3: .*replay_scale=2/);
    await expect(replay("1 d read 0")).rejects.toThrow("app.log:3: cannot read");
    expect(commands).toEqual([]);
    await replay("1 d trim 0 512", { allowWrites: true });
    expect(commands).toEqual(["read", "dataset-management"]);
  });

  it("runs on threads, opens none of its names, and says when it is late", async () => {
    const name = join(scratchFolder(), "never");
    const target = await startTarget({ namespaces: ["size=1m", "size=1m"] });
    await target.addFault("kind=delay,duration=150ms,nsid=2,opcode=write,count=1");
    const logs = [
      logOf([`0 ${name} write 0 512`, `1 ${name} write 512 512`]),
      logOf(["0 other read 0 512"]),
    ];
    const notes = [];
    const { jobs } = await runJobs({
      ...{ target: target.url, threads: 2, map: { [name]: 2 }, onNote: (note) => notes.push(note) },
      jobs: [{ name: "app", read_iolog: logs.join(":"), numjobs: 2 }],
    });
    expect(jobs.map(({ read, write }) => [read.total_ios, write.total_ios])).toEqual([
      [0, 2],
      [1, 0],
    ]);
    expect(notes).toContainEqual(expect.stringMatching(/^job app fell up to \d+ ms behind/));
    expect(existsSync(name)).toBe(false);
  });

  it("lets no output replace its log, and no log replace anything else", async () => {
    const log = logOf(["0 d read 0 512"]);
    const notes = fileOf("my notes\n", "notes.txt");
    const refusals = [
      [{ jobs: [{ read_iolog: log }], outputs: [log] }, "would replace the log"],
      [{ jobs: [{ read_iolog: log, write_iolog: log }] }, "a job replays it"],
      [{ jobs: [{ size: "4k", write_iolog: notes }] }, "something other than an I/O log"],
      [
        { jobs: [{ size: "4k", write_lat_log: log, write_iolog: `${log}_lat.1.log` }] },
        "two kinds",
      ],
      [{ jobs: [{ read_iolog: dirname(log) }] }, "must be a plain file"],
    ];
    for (const [options, message] of refusals)
      await expect(runJobs(options)).rejects.toThrow(message);
    expect(iosIn(log)).toEqual(["d read 0 512"]);
    await runJobs({ jobs: [{ size: "8k", filename: "my disk", write_iolog: log }] });
    expect(iosIn(log)).toEqual(["my_disk read 0 4096", "my_disk read 4096 4096"]);
  });
});

describe("ctl trace --iolog", () => {
  async function recordOne() {
    const folder = scratchFolder();
    const control = join(scratchFolder(), "ctl.sock");
    const target = await targetProcess("--control", control);
    const ctl = start(["ctl", "--control", control, "trace", "--iolog", "app.log"], {
      cwd: folder,
    });
    await once(ctl.child.stderr, "data");
    const [disk] = (await connect(target.url)).namespaces;
    await disk.write(8, Buffer.alloc(4096));
    return { folder, target, ctl };
  }

  it("names the log only once it is whole", async () => {
    const [whole, killed] = await Promise.all([recordOne(), recordOne()]);
    whole.ctl.child.kill("SIGINT");
    killed.target.child.kill("SIGKILL");
    expect(await whole.ctl.ended).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("app.log has 1 I/O\n"),
    });
    expect(readdirSync(whole.folder)).toEqual(["app.log"]);
    expect(iosIn(join(whole.folder, "app.log"))).toEqual([
      expect.stringMatching(/^nvme0n1 write \d+ 4096$/),
    ]);
    expect(await killed.ctl.ended).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("without finishing"),
    });
    expect(readdirSync(killed.folder)).toEqual([expect.stringMatching(/\.part$/)]);
  });
});

describe("a recording", () => {
  it("that is empty leaves an earlier log, and a second to the same file is refused", async () => {
    const log = logOf(["0 d read 0 512"]);
    const target = await startTarget();
    const recording = target.record(log);
    expect(() => target.record(log)).toThrow("another recording has");
    expect(() => recording.stop()).toThrow("no I/O came");
    expect(iosIn(log)).toEqual(["d read 0 512"]);
    expect(readdirSync(dirname(log))).toEqual(["app.log"]);
  });

  it("is kept if its name has been taken meanwhile", async () => {
    const file = join(scratchFolder(), "app.log");
    const target = await startTarget();
    const recording = target.record(file);
    await runJobs({ target: target.url, jobs: [{ size: "4k" }] });
    writeFileSync(file, "my notes\n");
    const draft = `${file}.${process.pid}.part`;
    expect(() => recording.stop()).toThrow(`the whole recording is in ${draft}`);
    expect(iosIn(draft)).toEqual(["nvme0n1 read 0 4096"]);
    expect(readFileSync(file, "utf8")).toBe("my notes\n");
  });
});

describe("a comparison", () => {
  const shared = { transports: ["roce"], threads: 1, set: { "ssd.profile": "none" } };

  it("plays a log to its end, though its start would have settled", async () => {
    const reads = Array.from({ length: 14_000 }, (_, index) => `${10 * index} d read 0 512`);
    const writes = Array.from(
      { length: 100 },
      (_, index) => `${140_000 + 100 * index} d write 0 65536`,
    );
    const jobs = [
      { read_iolog: logOf([...reads, ...writes]), iodepth: 8 },
      { time_based: true, runtime: "1h", rate_iops: 1000, new_group: true },
    ];
    const [replay, beside] = (await compare({ ...shared, jobs })).results;
    expect(replay).toMatchObject({
      ios: 14_100,
      steady: false,
      endedBy: "job",
      bottleneck: "rate",
    });
    expect(replay.completionSeconds).toBeCloseTo(0.15, 2);
    expect(replay.offeredIops).toBeCloseTo(14_100 / 0.1499, 0);
    expect(beside.ios).toBe(150);
    // The log's two stretches differ greatly, but in the same way for every seed.
    expect(replay.interval.meanUs[1] / replay.latencyUs.mean).toBeLessThan(1.1);
    expect(replay.wholeReplay).toBe(true);
  });

  it("does not take the pauses of a short log for noise", async () => {
    const lines = Array.from(
      { length: 60 },
      (_, at) => `${at < 50 ? at * 100 : at * 1e5} d read 0 512`,
    );
    const [{ iops, interval }] = (
      await compare({ ...shared, jobs: [{ read_iolog: logOf(lines) }] })
    ).results;
    expect(interval.iops[1] / iops).toBeLessThan(1.5);
  });

  it("gives the rate of a log that pauses for a day, and refuses one that pauses for years", async () => {
    const pausing = (seconds) => {
      const lines = ["0 d read 0 512", `${seconds * 1e6} d read 0 512`];
      return compare({ ...shared, jobs: [{ read_iolog: logOf(lines) }] });
    };
    expect((await pausing(86_400)).results[0].iops).toBeCloseTo(2 / 86_400, 7);
    await expect(pausing(1e8)).rejects.toThrow("take its start");
  });

  it("says when a log's load is not carried, and refuses what it would only sample", async () => {
    const jobs = [
      { read_iolog: logOf(Array.from({ length: 200 }, (_, us) => `${us} d read 0 4096`)) },
    ];
    expect((await compare({ ...shared, jobs })).results[0]).toMatchObject({
      ios: 200,
      fallsBehind: true,
    });
    await expect(
      compare({ ...shared, jobs, fail: ["isl"], set: { "path.switches": 2 } }),
    ).rejects.toThrow("no failures during a replay");
    const huge = logOf(Array(200).fill(`0 d read 0 ${2 ** 29}`));
    await expect(compare({ ...shared, jobs: [{ read_iolog: huge }] })).rejects.toThrow(
      "take its start",
    );
  });

  it("merges shards that had the same log, wherever it lay, and no others", async () => {
    const log = logOf(["0 d write 0 4096", "50 d sync 0 0"]);
    const copy = join(scratchFolder(), "copy.log");
    copyFileSync(log, copy);
    const shard = (read_iolog, shard) =>
      compare({ ...shared, transports: ["roce", "tcp"], jobs: [{ read_iolog }], shard });
    const [first, second, other] = await Promise.all([
      shard(log, "1/2"),
      shard(copy, "2/2"),
      shard(logOf(["0 d write 0 4096", "51 d sync 0 0"]), "2/2"),
    ]);
    await expect(compare({ merge: [first, other] })).rejects.toThrow("comparison");
    const { stdout } = await nvmeof("merge", fileOf(first, "1.json"), fileOf(second, "2.json"));
    expect(stdout).toContain("a log of 1 I/O");
    expect(first.results[0].commits).toBe(1);
  });
});
