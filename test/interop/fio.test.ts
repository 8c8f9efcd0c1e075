import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { formatFioText } from "../../packages/report/src/fio-text.js";
import { findOption, type FioReport } from "../../packages/workload/src/index.js";
import { FakeDevice, MIB, readText, run } from "../../packages/workload/test/harness.js";

const folder = mkdtempSync(join(tmpdir(), "nvmeof-fio-"));
afterAll(() => rmSync(folder, { recursive: true }));

const fio = (...args: string[]): string =>
  execFileSync("fio", args, { cwd: folder, encoding: "utf8", stdio: "pipe" });

/** Runs one job file, given with spaces for line ends, through fio and through the engine. */
function runBoth(job: string, fioFlags: string[] = []) {
  const text = `[global] ioengine=null [a] ${job}`.replaceAll(" ", "\n");
  writeFileSync(join(folder, "job.fio"), text);
  writeFileSync(join(folder, "disk"), new Uint8Array(MIB));
  rmSync(join(folder, "log"), { force: true });
  const output = fio(...fioFlags, "--output-format=json+,normal", "job.fio");
  const json = /^\{$.*^\}$/ms.exec(output)![0];
  const ours = run(readText(text), new FakeDevice({ stores: true }));
  return { ours, json, theirs: JSON.parse(json) as FioReport, text: output.replace(json, "") };
}

const counts = ({ jobs }: FioReport) =>
  jobs.map((job) => ({
    name: job.jobname,
    group: job.groupid,
    error: job.error,
    options: job["job options"],
    moved: [job.read, job.write, job.trim].map((each) => [each.total_ios, each.io_bytes]),
    flushes: job.sync.lat_ns.N,
  }));

const ON_A_FILE = "ioengine=psync filename=disk";

test.each([
  "size=18k",
  "size=64k rw=write bs=4k,16k",
  "size=32k rw=trim blocksize=8k,",
  "size=32k rw=read:4k",
  "size=32k rw=read:8k loops=2",
  "size=32k rw=read:-8k",
  "size=32k rw=write:4k offset=8k io_size=64k",
  "size=16k rw=trimwrite",
  "size=16k rw=trimwrite number_ios=3",
  "size=16k rw=trimwrite io_size=80k",
  "size=18k io_size=40k",
  "size=16k io_size=10k",
  "size=32k io_size=50%",
  "size=32k bs=12k io_size=60k",
  "size=16k io_size=8k loops=2",
  "size=16k io_size=40k loops=2",
  "size=16k io_size=24k loops=3",
  "size=16k number_ios=6",
  "size=16k number_ios=3 loops=2",
  "size=40k bs=4KiB kb_base=1000 offset=8KiB",
  "filesize=32k offset=8k",
  "filesize=32k size=16k offset=24k",
  "size=32k rw=write fsync=2",
  "size=32k rw=write fdatasync=3",
  "size=32k rw=rw rwmixwrite=100",
  "size=16k rw=write verify=null loops=2",
  "size=16k rw=write verify=null io_size=80k",
  "size=16k rw=write verify=null number_ios=3",
  `${ON_A_FILE} size=3% offset=33%`,
  `${ON_A_FILE} offset=98%`,
  `${ON_A_FILE} size=64k rw=write verify=crc32c`,
])("%s issues the same I/Os as in fio", (job) => {
  const { ours, theirs } = runBoth(job, ["--write_iolog=log"]);
  const logged = readFileSync(join(folder, "log"), "utf8").match(/(read|write|trim) \d+ \d+$/gm);
  const issued = ours.device.log.filter(({ kind }) => kind !== "flush");
  expect(issued.map(({ kind, offset, length }) => `${kind} ${offset} ${length}`)).toEqual(logged);
  expect(counts(ours.report)).toEqual(counts(theirs));
});

test.each([
  "size=1m rw=randread iodepth=8",
  "size=1m rw=randwrite norandommap bs=16k",
  "size=1m rw=randtrim loops=3",
  "size=1m rw=randtrimwrite",
  "size=1m rw=randread:4",
  "size=1m rw=randread blockalign=512",
  "size=16k rw=randread io_size=40k",
  "size=1m rw=randwrite verify=null",
  "size=64k numjobs=3",
  "size=8k [global] size=64k numjobs=3 group_reporting [b] new_group [c]",
  "size=8k [b] size=8k stonewall numjobs=2 [c] size=8k [d] size=8k new_group name=e",
  `${ON_A_FILE} size=16k offset=10% offset_increment=25% numjobs=2`,
  `${ON_A_FILE} rw=randwrite verify=md5 do_verify=0 [b] ${ON_A_FILE} stonewall verify=md5`,
])("%s gives the same counts as in fio", (job) => {
  const { ours, theirs } = runBoth(job);
  expect(counts(ours.report)).toEqual(counts(theirs));
  expect(ours.report["global options"]).toEqual(theirs["global options"]);
});

test.each(["rw=randrw rwmixread=70", "rw=rw rwmixwrite=20"])(
  "%s moves as many bytes as in fio, in the same mix",
  (job) => {
    const { ours, theirs } = runBoth(`size=1m loops=100 randrepeat=0 ${job}`);
    const [mine, real] = [ours.report.jobs[0]!, theirs.jobs[0]!];
    expect(mine.read.io_bytes + mine.write.io_bytes).toBe(real.read.io_bytes + real.write.io_bytes);
    expect(Math.abs(mine.read.total_ios / real.read.total_ios - 1)).toBeLessThan(0.05);
  },
);

const RICH_JOB =
  "size=1m rw=randrw iodepth=4 fsync=8 rate_iops=500 runtime=1100ms time_based description=text " +
  "lat_percentiles=1 percentile_list=50:99.9 numjobs=2 group_reporting";

test("the JSON has fio's keys in fio's order", () => {
  // Read from the text, because parsing would reorder the keys that look like integers.
  const keys = (json: string) =>
    json.replace(/"bins" ?: ?\{[^}]*\}/g, '"bins":').match(/"[^"]*"(?= ?:)/g);
  const { ours, json } = runBoth(RICH_JOB);
  expect(keys(JSON.stringify(ours.report))).toEqual(keys(json));
});

test("from fio's own JSON, the text is fio's own", () => {
  const { theirs, text } = runBoth(RICH_JOB.replace("numjobs=2", "numjobs=1"));
  const [block, pid] = /^a: \(groupid.*pid=(\d+).*/ms.exec(text)!;
  // fio reads the clock again for each output, and its JSON has been rounded once already.
  const steady = (output: string) =>
    output.replace(/(pid=\d+): .*/, "$1").replace(/(?<=\.\d)\d/g, "x");
  expect(steady(formatFioText(theirs, Number(pid)))).toBe(steady(block));
});

test("the table has every option and alias of fio and of its engines", () => {
  const namesIn = (help: string) => help.match(/^ *[\w-]+(?= *:)/gm)!.map((name) => name.trim());
  const general = namesIn(fio("--cmdhelp"));
  const ofEngines = ["libaio", "io_uring", "pvsync2"].flatMap((engine) =>
    namesIn(fio(`--enghelp=${engine}`)),
  );
  expect(general.length).toBeGreaterThan(200);
  expect([...general, ...ofEngines].filter((name) => !findOption(name))).toEqual([]);
  for (const name of general) {
    const help = fio(`--cmdhelp=${name}`);
    const option = findOption(/alias: (\S+)/.exec(help)?.[1] ?? name);
    expect(option?.name).toBe(name);
    if (help.includes("empty or boolean")) expect(option?.valueOptional, name).toBe(true);
  }
});
