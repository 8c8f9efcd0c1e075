import { formatFioTerse, formatFioText, TERSE_VERSIONS } from "@nvmeof/report";
import { findOption, TEXT_DETAILS } from "@nvmeof/workload";
import fc from "fast-check";
import { expect, test } from "vitest";
import { counts, fio, issuedBy, ON_A_FILE, runBoth } from "./support/fio.js";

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
  `${ON_A_FILE} size=8k offset=1% offset_align=64k`,
  `${ON_A_FILE} size=32k rw=write verify=crc32c verify_backlog=2`,
  `${ON_A_FILE} size=32k rw=write verify_pattern=0xabcd verify_backlog=1`,
  "size=16k rw=randread percentage_random=0",
  "size=256k io_size=32k zonemode=strided zonesize=8k zoneskip=24k",
  "size=64k zonemode=strided zonesize=8k zoneskip=8k rw=write offset=16k",
  "size=64k zonemode=strided zonesize=8k zoneskip=16k loops=2",
  "size=64k zonemode=strided zonesize=20k zonerange=8k",
  "size=52k zonemode=strided zonesize=8k zoneskip=16k",
  "size=128k bs=12k zonemode=strided zonesize=32k zoneskip=32k",
  "size=64k zonemode=strided zonesize=16k zoneskip=16k rw=trimwrite",
  `${ON_A_FILE} io_size=64k zonemode=strided zonesize=16k zoneskip=368k`,
  `${ON_A_FILE} size=64k rw=write verify=crc32c`,
])("%s issues the same I/Os as in fio", (job) => {
  const { ours, theirs, issued } = runBoth(job);
  expect(issuedBy(ours)).toEqual(issued);
  expect(counts(ours.report)).toEqual(counts(theirs));
});

test.each([
  "zonecapacity=48k loops=2",
  "zonecapacity=48k io_size=2m",
  "offset=32k size=300k",
  "size=3z offset=2z verify=crc32c loops=2",
  "zone_reset_threshold=0.25 zone_reset_frequency=0.02",
])("zonemode=zbd %s writes and resets as in fio", (options) => {
  const { ours, issued, text } = runBoth(
    `${ON_A_FILE} zonemode=zbd zonesize=64k rw=write ${options}`,
  );
  expect(issuedBy(ours)).toEqual(issued);
  expect(text).toContain(`; ${ours.report.jobs[0].zone_resets} zone resets`);
});

test.each([
  "zonemode=strided zonesize=32k zoneskip=96k",
  "zonemode=strided zonesize=64k zonerange=32k zoneskip=32k",
])("random I/O with %s covers the same blocks as in fio, zone after zone", (options) => {
  const { ours, issued } = runBoth(`${ON_A_FILE} rw=randwrite io_size=512k ${options}`);
  const inEights = (ios: string[]) =>
    Array.from({ length: 16 }, (_, at) => ios.slice(8 * at, 8 * at + 8).sort());
  expect(issued).toHaveLength(128);
  expect(inEights(issuedBy(ours))).toEqual(inEights(issued));
});

/** One of the ways to write an option, or nothing. */
const maybe = (...choices: string[]) => fc.constantFrom("", ...choices);
const anyOf = (...parts: fc.Arbitrary<string>[]) =>
  fc.tuple(...parts).map((options) => options.filter(Boolean).join(" "));

/** Options that may change how much is done, and others that must not. */
const generatedJob = (modes: string[], sizes: string[]) =>
  anyOf(
    fc.constantFrom(...modes).map((rw) => `rw=${rw}`),
    fc.integer({ min: 32, max: 400 }).map((kib) => `size=${kib}k`),
    maybe("bs=512", "bs=8k", "blocksize=12k", ...sizes),
    maybe("offset=4k", "offset=0x3000"),
    maybe(
      "loops=2",
      "loops=3",
      "io_size=24k",
      "io_limit=700k",
      "number_ios=7",
      "io_size=48k loops=2",
    ),
    maybe("thinktime=1 thinktime_blocks=50", "rate_iops=200000 rate_process=poisson", "rate=4g"),
    maybe(
      "continue_on_error=all",
      "max_latency=10s",
      "buffer_compress_percentage=40",
      "exitall_on_error",
    ),
  );

/** Those that came after the fio that these tests run. */
const NEWER_KEYS = /"(job_start|latency_target_ns|latency_window_us)" ?:/g;

/** Read from the text, because parsing would reorder the keys that look like integers. */
const keysOf = (json: string) =>
  json
    .replace(NEWER_KEYS, "")
    .replace(/"bins" ?: ?\{[^}]*\}/g, '"bins":')
    .match(/"[^"]*"(?= ?:)/g);

test("generated sequential jobs issue the same I/Os as in fio, and report them alike", () => {
  const jobs = generatedJob(
    ["read", "write", "trim", "trimwrite", "write verify=null"],
    ["bs=2k,16k"],
  );
  const property = fc.property(jobs, (job) => {
    const { ours, theirs, issued, json } = runBoth(job);
    expect(issuedBy(ours)).toEqual(issued);
    expect(counts(ours.report)).toEqual(counts(theirs));
    expect(keysOf(JSON.stringify(ours.report))).toEqual(keysOf(json));
  });
  fc.assert(property, { numRuns: 30, endOnFailure: true });
});

test("generated random jobs give the same counts and keys as in fio", () => {
  const jobs = anyOf(
    generatedJob(["randread", "randwrite", "randtrim"], []),
    maybe("norandommap", "random_distribution=zoned:50/50:50/50", "serialize_overlap=1"),
    // Not among the sequential jobs: fio's I/O log lists an I/O twice if it has been queued.
    maybe("iodepth=4", "iodepth=16 iodepth_low=4"),
    maybe("numjobs=2", "numjobs=3 group_reporting"),
  );
  const property = fc.property(jobs, (job) => {
    const { ours, theirs, json } = runBoth(job);
    expect(counts(ours.report)).toEqual(counts(theirs));
    expect(keysOf(JSON.stringify(ours.report))).toEqual(keysOf(json));
  });
  fc.assert(property, { numRuns: 30, endOnFailure: true });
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
  "size=100k nrfiles=3",
  "filesize=16k nrfiles=4 rw=randwrite file_service_type=random",
  "size=64k filename=a:b filename=c rw=write",
  "size=8k [b] size=16k wait_for=a",
  "size=8k [global] size=64k numjobs=3 group_reporting [b] new_group [c]",
  "size=8k [b] size=8k stonewall numjobs=2 [c] size=8k [d] size=8k new_group name=e",
  `${ON_A_FILE} rw=write bs=2300 size=1m fdatasync=1`,
  "size=23000 bs=2300 rw=randread loops=2",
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
  "lat_percentiles=1 percentile_list=50:99.9 numjobs=2 group_reporting continue_on_error=io " +
  "steadystate=iops_slope:0.1% ss_dur=5";

test("the JSON has fio's keys in fio's order", () => {
  const { ours, json } = runBoth(`${RICH_JOB} unified_rw_reporting=both`);
  expect(keysOf(JSON.stringify(ours.report))).toEqual(keysOf(json));
});

test("from fio's own JSON, the text is fio's own", () => {
  const { theirs, text } = runBoth(RICH_JOB.replace("numjobs=2", "numjobs=1"));
  const [block, pid] = /^a: \(groupid.*pid=(\d+).*/ms.exec(text)!;
  // fio reads the clock again for each output, and its JSON has been rounded once already.
  // It also gives a steady state's KiB/s a second time, as kB/s.
  const steady = (output: string) =>
    output
      .replace(/(attained=no), bw=[^,]*/, "$1")
      .replace(/(pid=\d+): .*/, "$1")
      .replace(/(?<=\.\d)\d/g, "x");
  expect(steady(formatFioText(theirs, Number(pid)))).toBe(steady(block));
});

test.each([
  ...TERSE_VERSIONS.map((version) => [
    version,
    "--rw=randrw --description=text --continue_on_error=io",
  ]),
  [5, "--rw=trimwrite --lat_percentiles=1 --unified_rw_reporting=both"],
  [3, "--rw=rw --unified_rw_reporting=mixed"],
])("from fio's own JSON, terse version %i with %s is fio's own", (version, options) => {
  const job = "--name=a --ioengine=null --size=1m --rate_iops=5000 --bwavgtime=5 --iopsavgtime=5";
  const flags = `--output-format=terse,json --terse-version=${version} ${job} --percentile_list=50:99.9 ${options}`;
  const [terse, json] = fio(...flags.split(" ")).split(/^(?=\{$)/m);
  const report = JSON.parse(json);
  report.jobs[0][TEXT_DETAILS] = {
    isOnlyMixed: options.endsWith("mixed"),
    percentiles: [50, 99.9],
  };
  // The JSON's figures have been rounded once already.
  const near = (field: string) =>
    /^\d+\.\d+%?$/.test(field) ? expect.closeTo(parseFloat(field), 1) : field;
  const plain = (field: string) => (/^\d+\.\d+%?$/.test(field) ? parseFloat(field) : field);
  const ours = formatFioTerse(report, version);
  expect(ours.split(";").map(plain)).toEqual(terse.split(";").map(near));
  expect(ours.replace(/\d/g, "0")).toBe(terse.replace(/\d/g, "0"));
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
    expect(option).toBe(findOption(name));
    if (help.includes("empty or boolean")) expect(option?.valueOptional, name).toBe(true);
  }
});
