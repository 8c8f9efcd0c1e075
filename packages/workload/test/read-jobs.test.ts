import { UsageError } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { changesData, findOption, type Job, optionNames, readJobs } from "../dist/index.js";
import {
  environmentWith,
  flags,
  KIB,
  MIB,
  readFlags,
  readText,
} from "../../../test/support/workload.js";

const fixed = (...sizes: number[]) => ({
  sizes: sizes.map((bytes) => ({ minBytes: bytes, maxBytes: bytes })),
});
const size = (bytes: number) => ({ size: { bytes } });

function errorOf(read: () => unknown): UsageError {
  try {
    read();
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
  throw new Error("nothing was refused");
}

describe("values", () => {
  test.each<[string, object]>([
    ["size=4k", size(4096)],
    ["size=4KB", size(4096)],
    ["size=4Ki", size(4096)],
    ["size=0x1000", size(4096)],
    ["size=010", size(10)],
    ["size=8p", size(2 ** 53)],
    ["size=4k\nkb_base=1000", size(4000)],
    ["kb_base=1000\nsize=4KiB", size(4096)],
    ["size=50%", { size: { percent: 50 } }],
    ["size=${EIGHT}k", size(8192)],
    ["size=10*$mb_memory", size(10_000)],
    ["size=(1m+2^3^2*2-1k/2)", size(MIB + 512)],
    ["filesize=$mb_memory-488", { fileBytes: 512 }],
    ["numjobs=$ncpus-1", { numjobs: 1 }],
    ["runtime=$ncpus*2", { runtimeNs: 4e9 }],
    ["runtime=10", { runtimeNs: 1e10 }],
    ["timeout=500msec", { runtimeNs: 5e8 }],
    ["startdelay=1-3", { startDelayNs: [1e9, 3e9] }],
    ["bs=4k,8k", fixed(4096, 8192, 8192)],
    ["bs=1k,8k,", fixed(1024, 8192, 4096)],
    ["bs=8k,", fixed(8192, 4096, 4096)],
    ["bs=16k\nblocksize=,8k", fixed(16384, 8192, 8192)],
    ['BS ="8K" ; comment', fixed(8192, 8192, 8192)],
    ["rw=ReadWrite", { rw: "rw" }],
    ["rw=read:-8k", { skipBytes: -8192 }],
    ["rw=randread:4", { runIos: 4 }],
    ["rwmixread=70\nrwmixwrite=60", { readPercent: 40 }],
    ["rate_iops=100,200", { iosPerSecond: [100, 200, 200] }],
    ["randseed=0xffffffffffffffff", { seed: 2 ** 53 - 1 }],
    ["filename=Disk#1", { filenames: ["Disk"] }],
    ["filename=a\\:b", { filenames: ["a:b"] }],
    ["filename=a:b\nfilename=c", { filenames: ["a", "b", "c"], fileCount: 3 }],
    ["directory=/mnt\nfilename=a:/dev/b", { filenames: ["/mnt/a", "/dev/b"] }],
    ["filename=trtype=TCP subnqn=nqn.a:b ns=1", { filenames: ["trtype=TCP subnqn=nqn.a:b ns=1"] }],
    ["thinktime=250\nmax_latency=5ms,1s", { thinkNs: 25e4, maxLatencyNs: [5e6, 1e9, 1e9] }],
    ["ss=bw_slope:4k\nss_dur=1m", { steadyCriterion: { isSlope: true, limit: 4096 } }],
    [
      'verify_pattern=0xff0x1"A"258',
      { verify: "on", verifyPattern: { bytes: [255, 1, 65, 2, 1] } },
    ],
    ["ignore_error=,ENOSPC:5", { continuesOn: ["write"] }],
    ["write_bw_log\nname=b", { logs: { bw: { prefix: "b" } } }],
    ["stonewall=0\nnew_group", { stonewall: false, newGroup: true }],
    ["thinktime=5\nthinktime=0ms\nsync=0\npercentage_random=100,100", { name: "a" }],
  ])("%j is read as fio reads it, with no note", (lines, expected) => {
    const { jobs, notes } = readText(`[a]\n${lines}`);
    expect(jobs[0]).toMatchObject(expected);
    expect(notes).toEqual([]);
  });

  test.each<[string, object, string]>([
    ["size = 8k", size(8192), "job.fio:2: size=8k is taken as 8192; fio would misread it after"],
    ["size=1.5g", size(1536 * MIB), "fio would misread"],
    ["size=4 MB", size(4 * MIB), "fio would misread"],
    ["size=1e6", size(1e6), "fio would misread"],
    ["size=4*1024", size(4096), "arithmetic"],
    ["size=1GiB", size(1e9), "powers of 1000"],
    ["size=${UNSET:-8k}", size(8192), "default"],
    ["runtime=10sec", { runtimeNs: 1e10 }, "is taken as 10 s"],
    ["runtime=1m30s", { runtimeNs: 9e10 }, "is taken as 90 s"],
    ["runtime=0.5", { runtimeNs: 5e8 }, "fio would misread"],
    ["runtime=(2*30)", { runtimeNs: 6e4 }, "microseconds"],
    ["rwmixread=70%", { readPercent: 70 }, "fio would misread"],
    ["rate_iops=10k", { iosPerSecond: [10240, 10240, 10240] }, "10k is 10240"],
    ["bs=4k-16k", { sizes: { 0: { minBytes: 4096, maxBytes: 16384 } } }, "range"],
    ["bsrange=8k-8k\nbs=4k", fixed(8192, 8192, 8192), "bsrange wins over bs=4k"],
    ["bssplit=4k/30:8k/30", { sizes: { 0: { split: [{ share: 0.5 }, { share: 0.5 }] } } }, "60%"],
    ["iodepth=8", { iodepth: 8 }, "fio would run at depth 1"],
    ["iodepth=8\nioengine=psync", { iodepth: 1 }, "synchronous"],
    ["filesize=4k-12k", { fileBytes: 8192 }, "the mean"],
    ["log_avg_msec=1s", { logWindowNs: 1e9 }, "is taken as 1000 ms"],
    ["steadystate=iops:1%", { steadyCriterion: undefined }, "without an ss_dur"],
    ["time_based", { timeBased: false }, "without runtime"],
    ["rw=randread\nblockalign=512", { randomMap: false }, "norandommap"],
    ["direct=1\nthread\ncpus_allowed=${UNSET}", {}, "here: direct, thread, cpus_allowed"],
  ])("%j is read with one note", (lines, expected, note) => {
    const { jobs, notes } = readText(`[a]\n${lines}`);
    expect(jobs[0]).toMatchObject(expected);
    expect(notes).toEqual([expect.stringContaining(note)]);
  });

  test("blank shares of a bssplit divide what is left", () => {
    const { split } = readFlags("bssplit=4k/50:8k/:16k/").jobs[0]!.sizes[0];
    expect(split!.map(({ share }) => share)).toEqual([0.5, 0.25, 0.25]);
  });

  test.each([
    ["iodep=4", 'unknown fio option "iodep"; did you mean iodepth?'],
    ["bs 4k", "write bs=VALUE"],
    ["--bs=4k", "write bs=VALUE"],
    ["constructor=1", "unknown fio option"],
    ["rw=randraed", "did you mean randread?"],
    ["ioengine=libiao", "did you mean libaio?"],
    ["ioengine=net", "no block I/O"],
    ["bs=${UNSET}", "the environment variable UNSET is not set"],
    ["bs=$EIGHT", "with braces"],
    ["bs=${EMPTY}", "a value must follow"],
    ["bs=4kfoo", "expected a number"],
    ["bs=0", "at least 1"],
    ["bs=4,096", "write the number without it"],
    ["rate_iops=10,000", "write the number without it"],
    ["size=(1+", "expected a number"],
    ["size=(1/0)", "too large"],
    ["iodepth=0", "at least 1"],
    ["iodepth=1.5", "whole number"],
    ["numjobs=65536", "at most 65535"],
    ["rwmixread=101", "at most 100"],
    ["runtime=1:30", "expected a time"],
    ["percentile_list=50:101", "up to 100"],
    ["filename=", "a name must follow"],
    ["exec_prerun=reboot", "never runs programs"],
    ["write_mode=zeroes", "only with Read, Write"],
    ["fdp=1", "no placement directive"],
    ["merge_blktrace_file=all", "opens no file"],
    ["random_distribution=zipf:1", "cannot be 1"],
    ["random_distribution=pareto:1.2", "from 0 to 1"],
    ["random_distribution=zoned:a/b", "zones such as"],
    ["verify_pattern='/etc/passwd'", "cannot read a pattern from a file"],
    ["verify_pattern=deadbeef", "such as 0xdeadbeef"],
    ["steadystate=iops", "a limit must follow"],
    ["continue_on_error=raed", "did you mean read?"],
    ["[b] c", "expected [NAME] alone"],
    ["include missing.fio", "cannot read job file missing.fio: no such file"],
    ["include job.fio", "cycle: job.fio -> job.fio"],
  ])("%j is refused with its line", (line, problem) => {
    const error = errorOf(() => readText(`[a]\n${line}`));
    expect(error.code).toBe("bad-file");
    expect(error.message).toMatch(/^job\.fio:2: [^\n]*$/);
    expect(error.message).toContain(problem);
  });

  test("any text for any option gives a job or a one-line refusal", () => {
    const pieces = [..."0148kmi%:,/-*^(). e", "${EIGHT}", "$ncpus", "0x", "read", "\0"];
    const value = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 });
    const property = fc.property(fc.constantFrom(...optionNames()), value, (name, text) => {
      let outcome: string;
      try {
        outcome = JSON.stringify(readText(`[a]\n${name}=${text}`).jobs);
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        outcome = (error as Error).message;
      }
      // JSON writes NaN and Infinity as null.
      expect(outcome).not.toMatch(/\n|[:[,]null|NaN/);
    });
    fc.assert(property, { numRuns: 5000 });
  });
});

describe("files", () => {
  const text = "[global]\nbs=8k\n[a]\nrw=write\n[global]\nbs=16k\n[b]\nname=renamed\n";
  const brief = ({ name, sizes }: Job) => [name, sizes[0].minBytes / KIB];

  test("each [global] affects only the jobs after it", () => {
    expect(readText(text).jobs.map(brief)).toEqual([
      ["a", 8],
      ["renamed", 16],
    ]);
  });

  test.each([
    ["a byte-order mark", Buffer.from(`\ufeff${text}`)],
    ["CRLF and indentation", Buffer.from(text.replaceAll("\n", " \r\n\t"))],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("%s changes nothing", (_, bytes) => {
    expect(readText(bytes)).toEqual(readText(text));
  });

  test("an include is found beside the file, and later lines override it", () => {
    const files = { "jobs/a.fio": "[a]\ninclude b\nloops=3", "jobs/b": "include c\nloops=2" };
    const environment = environmentWith({ ...files, "jobs/c": "rw=trim" });
    expect(readJobs({ files: ["jobs/a.fio"] }, environment).jobs).toMatchObject([
      { rw: "trim", loops: 3 },
    ]);
  });

  test("files run in turn, and keep their defaults to themselves", () => {
    const environment = environmentWith({ a: "[global]\nloops=2\n[a]", b: "[b]" });
    expect(readJobs({ files: ["a", "b"] }, environment).jobs).toMatchObject([
      { loops: 2, stonewall: false },
      { loops: 1, stonewall: true },
    ]);
  });

  test.each([
    ["#".repeat(MIB + 1), "may have 1 MiB"],
    [`[a]\n${"include empty\n".repeat(1001)}`, "the limit is 1000"],
    ["[a]\n".repeat(4097), "the limit is 4096"],
    ["[a]\ninclude section", "section:1: an included file may hold only options"],
    ["[\0a\0]\0", "not text"],
    ["bs=4k", "is in no section"],
    ["[global]\nbs=4k", "no job is defined"],
    [`[a]\n${"filename=f\n".repeat(60_000)}`, "file:1026: filename=f: a job may have 1024"],
    ["[a]\nverify_only", "needs verify"],
    ["[a]\nverify=pattern", "needs verify_pattern"],
    ["[first]\n[b]\nwait_for=frist", "did you mean first?"],
    ["[a]\n[b]\nwait_for=a\n[a]\nwait_for=b", "rename one"],
  ])("a bad file is refused (%#)", (file, problem) => {
    const environment = environmentWith({ file, empty: "", section: "[b]" });
    expect(() => readJobs({ files: ["file"] }, environment)).toThrow(problem);
  });

  test("defaults that have a name, and no job after them, are a job", () => {
    const { jobs, notes } = readText("[global]\nname=fill\nrw=write");
    expect(jobs).toMatchObject([{ name: "fill", rw: "write" }]);
    expect(notes).toEqual([expect.stringContaining("job.fio:2: [global] runs as a job")]);
  });

  test("a section's filename replaces the one before, and create_only leaves a job out", () => {
    const { jobs, notes } = readText("[global]\nfilename=a\n[x]\nfilename=b\n[y]\ncreate_only=1");
    expect(jobs).toMatchObject([{ filenames: ["b"] }]);
    expect(notes.join()).toMatch(/fio would use both.*job y is left out/);
  });

  test("a job that names no file verifies apart from one that writes other data", () => {
    const { jobs } = readText(
      "[global]\nrw=write\n[a]\nverify=md5\n[b]\n[c]\nstonewall\nverify=md5",
    );
    expect(jobs.map(({ filenames }) => filenames)).toEqual([["a.0.0"], [], []]);
  });

  test("sections pick jobs, and the others need not be sound", () => {
    const file = "[first]\nbs=${UNSET}\n[second]";
    expect(readText(file, { sections: ["second"] }).jobs).toMatchObject([{ name: "second" }]);
    expect(() => readText(file, { sections: ["secnd"] })).toThrow("did you mean second?");
  });
});

describe("flags", () => {
  test("with no name they are one job", () => {
    expect(readFlags("rw=write time_based runtime=1").jobs).toMatchObject([
      { name: "job", timeBased: true, options: { rw: "write", runtime: "1" } },
    ]);
  });

  test("name starts a job, and what comes before is shared", () => {
    const { jobs, globalOptions } = readFlags("loops=2 name=a rw=write name=b");
    expect(jobs).toMatchObject([
      { name: "a", rw: "write", loops: 2 },
      { name: "b", rw: "read", loops: 2 },
    ]);
    expect(globalOptions).toEqual({ loops: "2" });
  });

  test("beside a file they are defaults, with a note where the file wins", () => {
    const { jobs, notes } = readText("[a]\nloops=3", { options: flags("loops=2 rw=trim") });
    expect(jobs).toMatchObject([{ loops: 3, rw: "trim" }]);
    expect(notes).toEqual([expect.stringContaining("job.fio:2: loops=3 wins over `loops=2`")]);
  });

  test("an override replaces what the file says, even what could not be read", () => {
    const file = "[a]\ntimeout=${UNSET}\nbssplit=4k:8k\nthinktime=9";
    const { jobs } = readText(file, { overrides: flags("runtime=5 bs=1k thinktime=0") });
    expect(jobs).toMatchObject([{ runtimeNs: 5e9, ...fixed(1024, 1024, 1024) }]);
  });

  test("a bad flag is a usage error, not a bad file", () => {
    expect(errorOf(() => readFlags("iodepth=x")).code).toBe("usage");
  });

  test("findOption resolves aliases and knows which options stand alone", () => {
    expect(findOption("wait_for_previous")).toMatchObject({
      name: "stonewall",
      valueOptional: true,
    });
    expect(findOption("blocksize")).toMatchObject({ name: "bs", valueOptional: false });
    expect(findOption("toString")).toBeUndefined();
  });
});

test.each([
  ["rw=randread", false],
  ["rw=randrw rwmixread=100", false],
  ["rw=write verify=md5 verify_only", false],
  ["rw=randrw rwmixread=99", true],
  ["rw=randtrim", true],
])("changesData of %s is %s", (options, expected) => {
  expect(changesData(readFlags(options).jobs[0]!)).toBe(expected);
});
