import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { nvmeof, scratchFolder, start } from "../support/command-line.js";

const words = (text) => text.split(" ");
const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}.fio`, import.meta.url));

describe("formats", () => {
  it("come in fio's order, and a name stays one field of a terse line", async () => {
    const { stdout } = await nvmeof(
      ...words("run --name=a;b --size=16k --output-f=normal,json --append-terse"),
    );
    const [, terse, json] = /^(.*)\n(\{\n[^]*\n\})\nnvmeof: measured/.exec(stdout);
    expect(terse.split(";")).toHaveLength(121);
    expect(terse).toMatch(/^3;fio-3.42;a\?b;0;0;16;/);
    const { timestamp_ms: endMs, jobs } = JSON.parse(json);
    expect(endMs - jobs[0].job_start).toSatisfy((ms) => ms >= -100 && ms < 60_000);
  });

  it("a terse line of a run that was cut short has an error, and a pipe gets progress", async () => {
    const { child, ended } = start(
      words(
        "run --time_base --runt=1m --rate_iops=50 --mini --eta=always --eta-i=500ms --target=pcie://",
      ),
    );
    await once(child.stderr, "data");
    child.kill("SIGINT");
    const { status, stdout, stderr } = await ended;
    expect([status, stdout]).toEqual([130, expect.stringMatching(/^3;fio-3.42;job;0;4;.*\n$/)]);
    expect(stderr).toMatch(/^\d+ s .* IOPS .* eta \d+ s {2}job\n[^]*interrupted/);
  });

  it("takes --eta-newline=0, as fio does", async () => {
    const { status, stderr } = await nvmeof(...words("run --size=16k --eta-newline=0"));
    expect(status, stderr).toBe(0);
  });

  it("status reports do not pile up for a reader that has stopped", async () => {
    const run = "run --target=pcie:// --time_based --runtime=1m --rate_iops=50 --numjobs=40";
    const output = "--status-interval=1ms --output-format=terse,json --eta=always";
    const { child, ended, printed } = start(words(`${run} ${output}`));
    child.stdout.pause();
    await once(child.stderr, "data");
    child.kill("SIGINT");
    await expect.poll(() => printed.stderr, { timeout: 20_000 }).toContain("interrupted");
    child.stdout.resume();
    // One report is about as much as the pipe holds.
    expect((await ended).stdout.match(/"running": true/g).length).toBeLessThan(4);
  });

  it("status reports grow over threads and phases, and go before the result in its file", async () => {
    const path = join(scratchFolder(), "out.json");
    const flags =
      "--json --status-interval=50ms --threads=2 --numjobs=2 --group_reporting --size=80k --rate_iops=50 --name=a --name=b --stonewall";
    await nvmeof("run", `--output=${path}`, ...words(flags));
    const reports = readFileSync(path, "utf8")
      .split(/^(?=\{$)/m)
      .map((text) => JSON.parse(text));
    const ios = reports.map(({ jobs }) => jobs.reduce((sum, job) => sum + job.read.total_ios, 0));
    expect(ios).toEqual(ios.toSorted((a, b) => a - b));
    expect([ios[0] < 80, ios.at(-1)]).toEqual([true, 80]);
    expect(reports.map((each) => each.nvmeof.running)).toEqual([
      ...reports.slice(1).map(() => true),
      undefined,
    ]);
  });
});

it.each([
  ["run --rwmix=70", "--rwmix is ambiguous; it could be --rwmixcycle, --rwmixread, --rwmixwrite"],
  ["explore --over bs=4k", "it could be --override, --overwrite"],
  ["run --allow-w", "did you mean --allow-writes?"],
  ["compare --minimal", "--minimal is for nvmeof run"],
  ["run --status-interval=0.1ms", "--status-interval must be from 1 ms"],
])("%s is refused", async (line, message) => {
  const { status, stderr } = await nvmeof(...words(line));
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});

describe.each([
  ["strided", "read", 8, 2 ** 20, /^(?!.*zone)/s],
  ["odd-block-size", "write", 455, 2300, /2300 bytes .* runs on the whole blocks/],
])("%s.fio", (name, direction, ios, bytes, note) => {
  it("runs as in fio", async () => {
    const { stdout, stderr } = await nvmeof("run", fixture(name), "--json");
    expect(JSON.parse(stdout).jobs[0][direction]).toMatchObject({
      total_ios: ios,
      io_bytes: ios * bytes,
    });
    expect(stderr).toMatch(note);
  });

  it("is compared in the job's own bytes", async () => {
    const { stdout, stderr } = await nvmeof(
      "compare",
      fixture(name),
      ...words("--transports=pcie --numj=1 --json"),
    );
    const [{ iops, bytesPerSecond }] = JSON.parse(stdout).results;
    expect(bytesPerSecond / iops / bytes).toBeCloseTo(1, 2);
    expect(stderr).toMatch(note);
  });
});
