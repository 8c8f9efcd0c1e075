import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runJobs } from "@nvmeof/api";
import { expect, it } from "vitest";
import { blktraceOf, KIND, STEP } from "../support/blktrace.js";
import { startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";

const SIZE = 4 * 2 ** 20;
const ACTIONS = { "dataset-management": "trim", flush: "sync" };

/** A flush has no place, and fio writes it with whatever was left over. */
const iosIn = (path) =>
  readFileSync(path, "utf8")
    .match(/(read|write|trim|sync) \d+ \d+$/gm)
    .map((io) => io.replace(/sync.*/, "sync"));

function fio(cwd, flags) {
  const args = ["--name=a", "--ioengine=null", ...flags.split(" ").map((flag) => `--${flag}`)];
  return execFileSync("fio", args, { cwd, encoding: "utf8", stdio: "pipe" });
}

/** What the real fio issues for a log. It writes no log while it reads one, so its debugging tells. */
function replayedByFio(cwd, flags) {
  const output = fio(cwd, `debug=io iodepth=1 replay_redirect=disk ${flags}`);
  expect(output).toContain("err= 0");
  return [...output.matchAll(/ queue: io_u \w+: off=(\w+),len=(\w+),ddir=(\d)/g)].map(
    ([, offset, length, at]) =>
      at > 2 ? "sync" : `${["read", "write", "trim"][at]} ${Number(offset)} ${Number(length)}`,
  );
}

/** What the target sees of our replay, one I/O at a time. */
async function replayedByUs(options) {
  const target = await startTarget({ namespaces: [`size=${SIZE},block-size=512`] });
  const seen = [];
  target.trace("queue=io,nsid=1", ({ opcode, lba, bytes }) =>
    seen.push(opcode === "flush" ? "sync" : `${ACTIONS[opcode] ?? opcode} ${lba * 512} ${bytes}`),
  );
  await runJobs({ target: target.url, jobs: [{ iodepth: 1, ...options }] });
  return seen;
}

it.each(["rw=randrw bsrange=512-64k fsync=5", "rw=trimwrite bs=32k fdatasync=3 loops=2"])(
  "fio's log of %s replays as the same I/Os in the same order",
  async (job) => {
    const folder = scratchFolder();
    fio(folder, `size=${SIZE} write_iolog=log ${job}`);
    const logged = iosIn(join(folder, "log"));
    expect(logged.length).toBeGreaterThan(100);
    expect(await replayedByUs({ read_iolog: join(folder, "log") })).toEqual(logged);
  },
);

it("fio replays the logs of a job and of the target, which agree", async () => {
  const folder = scratchFolder();
  const target = await startTarget({ namespaces: [`size=${SIZE}`] });
  const recording = target.record(join(folder, "target.log"));
  const shared = {
    write_iolog: join(folder, "job.log"),
    iodepth: 8,
    number_ios: 100,
    stonewall: true,
  };
  const jobs = [
    { ...shared, rw: "randrw", fsync: 7 },
    { ...shared, rw: "randtrim" },
  ];
  await runJobs({ target: target.url, jobs });
  const logged = iosIn(join(folder, "job.log"));
  expect(recording.stop().ios).toBe(logged.length);
  expect(logged.length).toBeGreaterThan(200);
  expect(iosIn(join(folder, "target.log"))).toEqual(logged);
  // fio 3.33 replays no trim from a text log, not even from its own.
  const skipsTrims = execFileSync("fio", ["--version"], { encoding: "utf8" }).includes("3.33");
  const expected = logged.filter((io) => !(skipsTrims && io.startsWith("trim")));
  expect(replayedByFio(folder, "read_iolog=job.log")).toEqual(expected);
  expect(replayedByFio(folder, "read_iolog=target.log")).toEqual(expected);
});

it.each([{}, { replay_scale: 3, replay_align: 4096, replay_skip: "trim" }, { loops: 2 }])(
  "fio reads a blktrace file as we do, with %o",
  async (options) => {
    const folder = scratchFolder();
    const kinds = [KIND.read, KIND.write | KIND.sync, KIND.write | KIND.discard];
    const records = Array.from({ length: 60 }, (_, index) => {
      const io = {
        us: 10 * index + 1,
        kind: kinds[index % 3],
        sector: 37 * index,
        bytes: 512 * (index + 1),
      };
      const flush = index % 20 === 0 ? [{ us: io.us, kind: KIND.write | KIND.flush }] : [];
      return [
        io,
        { ...io, step: STEP.issued, dataBytes: 8 },
        { ...io, step: STEP.completed },
        ...flush,
      ];
    });
    writeFileSync(join(folder, "app.bin"), blktraceOf(records.flat()));
    const flags = Object.entries({ read_iolog: "app.bin", ...options }).map((pair) =>
      pair.join("="),
    );
    const theirs = replayedByFio(folder, flags.join(" "));
    expect(theirs.length).toBeGreaterThan(40);
    expect(await replayedByUs({ read_iolog: join(folder, "app.bin"), ...options })).toEqual(theirs);
  },
);
