import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare } from "nvmeof";
import { PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import { beforeAll, describe, expect, it } from "vitest";
import { nvmeof, scratchFolder } from "../support/command-line.js";

const words = (text) => text.split(" ");
const QUICK = { jobs: [{ name: "small", rw: "randread", size: "64k" }], threads: 1 };

function saved(name, text, folder = scratchFolder()) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

describe("a sweep", () => {
  it("gives each point what that point alone would get", async () => {
    const options = { ...QUICK, transports: ["tcp"] };
    const sweep = { bs: ["4k", "16k"], "path.metres": ["10", 10_000] };
    const { results } = await compare({ ...options, set: { bs: "8k" }, sweep });
    expect(results.map(({ point, ios }) => [point, ios])).toEqual([
      [{ bs: "4k", "path.metres": 10 }, 16],
      [{ bs: "4k", "path.metres": 10_000 }, 16],
      [{ bs: "16k", "path.metres": 10 }, 4],
      [{ bs: "16k", "path.metres": 10_000 }, 4],
    ]);
    const alone = await compare({ ...options, set: results[3].point });
    expect(alone.results).toEqual([{ ...results[3], point: {} }]);
  });

  it("goes on past a transport that is ruled out, and one that collapses", async () => {
    const { results, ruledOut } = await compare({
      ...QUICK,
      transports: ["tcp", "roce-v1"],
      sweep: { "path.routed": [false, true], "path.loss": [0, 1] },
    });
    const outcomes = results.map((row) => `${row.label} ${row.ios} ${"collapse" in row}`);
    expect(outcomes).toEqual([
      ...["tcp 16 false", "roce-v1 16 false", "tcp 0 true", "roce-v1 0 true"],
      ...["tcp 16 false", "tcp 0 true"],
    ]);
    expect(ruledOut.map(({ label, point }) => [label, point["path.routed"]])).toEqual([
      ["roce-v1", true],
      ["roce-v1", true],
    ]);
  });

  it("can be measured, over fio's options", async () => {
    const sweep = { bs: ["4k", "32k"] };
    const { results } = await compare({ ...QUICK, live: true, transports: ["iwarp"], sweep });
    expect(results).toMatchObject([
      { point: { bs: "4k" }, ios: 16, emulated: true },
      { point: { bs: "32k" }, ios: 2, emulated: true },
    ]);
  });
});

describe("a budget", () => {
  // 10G carries about 290,000 reads of 4 KiB a second, and a deep queue only adds to the wait.
  const options = (job, p99) => ({
    jobs: [{ rw: "randread", numjobs: 4, ...job }],
    transports: ["roce"],
    set: { "ethernet.gbps": 10, "ssd.profile": "optane" },
    ios: 1500,
    budget: { p99 },
    threads: 1,
  });

  it("finds the link's rate, from a queue that is too deep and from one that is shallow", async () => {
    const deep = (await compare(options({ iodepth: 64 }, "0.2ms"))).results[0];
    const shallow = (await compare(options({ iodepth: 1 }, "200us"))).results[0];
    expect([deep.budget.met, shallow.budget.met]).toEqual([false, true]);
    expect(shallow.iops).toBeLessThan(0.8 * deep.iops);
    for (const { budget } of [deep, shallow]) expect(budget.maxIops / deep.iops).toBeCloseTo(1, 1);

    const best = deep.loads.findLast(({ met }) => met);
    const again = (await compare(options({ iodepth: best.iodepth }, "200us"))).results[0];
    expect(again).toMatchObject({ iops: deep.budget.maxIops, budget: { met: true } });
  });

  it("goes below a depth of one when the hosts are many", async () => {
    const { results } = await compare(options({ numjobs: 64 }, "100us"));
    const [{ budget, iops, loads }] = results;
    expect(budget.met).toBe(false);
    expect(budget.maxIops).toSatisfy((most) => most > 0.4 * iops && most < iops);
    expect(loads.findLast(({ met }) => met)).toMatchObject({ iodepth: 1, paced: true });
  });

  it("fails the command only if no candidate meets it", async () => {
    const args = words("compare --size=64k --candidate far=tcp,path.metres=1e5 --budget p99.9=1ms");
    const none = await nvmeof(...args, "--json");
    expect([none.status, JSON.parse(none.stdout).results[0].budget]).toEqual([
      1,
      { met: false, maxIops: 0 },
    ]);
    const some = await nvmeof(...args, "--candidate=near=tcp");
    expect(some.status).toBe(0);
    expect(some.stdout.replaceAll("\n", " ")).toContain(
      "a p99.9 of 1 ms, is met by near, but not by far.",
    );
  });
});

describe("presets", () => {
  it.each(PRESET_NAMES)("%s runs, and so does a copy of it", async (name) => {
    // With a signal that has fired, everything is read and checked, and nothing is simulated.
    const { jobs } = presetOf(name);
    const own = jobs ? { files: [saved("copy.fio", jobs)] } : QUICK;
    const options = { ...own, signal: AbortSignal.abort() };
    const byName = await compare({ ...options, scenario: name });
    const copy = saved("copy.yaml", presetOf(name).text);
    expect(await compare({ ...options, scenario: copy })).toEqual(byName);
    expect(byName.scenario).not.toEqual((await compare(options)).scenario);
    expect(byName.ruledOut).toBeUndefined();
  });

  it("are listed and printed", async () => {
    expect((await nvmeof("presets")).stdout.match(/^\w+(?= +[A-Z])/gm)).toEqual(PRESET_NAMES);
    expect((await nvmeof("presets", "metro")).stdout).toMatch(/^# A metro link[^]*metres: 50000/);
  });
});

describe("shards", () => {
  const options = {
    ...QUICK,
    jobs: [...QUICK.jobs, { name: "beside", size: "8k", new_group: true }],
    transports: ["pcie", "tcp"],
    sweep: { iodepth: [1, 2, 4] },
  };
  let whole, shards;
  beforeAll(async () => {
    whole = await compare(options);
    shards = [];
    for (const shard of ["0/4", "1/4", "2/4", "3/4"])
      shards.push(await compare({ ...options, shard }));
  });

  it("join, in any order, into the bytes of one run", async () => {
    expect(shards.map(({ results }) => results.length)).toEqual([2, 4, 4, 2]);
    expect(JSON.stringify(await compare({ merge: shards }))).toBe(JSON.stringify(whole));
  });

  it("give the text and the page that the printed command gives", async () => {
    const folder = scratchFolder();
    const files = shards.map((shard, i) => saved(`${i}.json`, JSON.stringify(shard), folder));
    const pages = ["merged.html", "whole.html"].map((name) => join(folder, name));
    const merged = await nvmeof("merge", ...files, "--html", pages[0]);
    const again = await nvmeof(...words(whole.command).slice(1), "--html", pages[1]);
    expect([merged.status, merged.stdout]).toEqual([0, again.stdout]);
    const [first, second] = pages.map((page) => readFileSync(page, "utf8"));
    expect(first).toBe(second);
  });

  it.each([
    [/missing shards: 1\/4, 4\/4/, () => shards.slice(2)],
    [/shard 1\/4 is given twice/, () => [...shards, shards[1]]],
    [/whole comparison/, () => [...shards, whole]],
    [
      /results.0.iops is missing/,
      () => [{ ...whole, results: [{ ...whole.results[0], iops: "" }] }],
    ],
    [/was edited/, () => shards.with(0, { ...shards[0], results: [] })],
    [/cut short/, () => [saved("cut.json", JSON.stringify(whole).slice(0, 900))]],
  ])("are refused with %s", (message, given) =>
    expect(compare({ merge: given() })).rejects.toThrow(message),
  );

  it.each([
    [/another comparison/, { seed: 2 }],
    [/another comparison/, { set: { "path.metres": 11 } }],
    [/another comparison/, { jobs: [{ ...options.jobs[0], bs: "8k" }, options.jobs[1]] }],
    [/another comparison/, { shard: "4/5" }],
    [/was interrupted/, {}],
  ])("are refused with %s after %j", async (message, change) => {
    const odd = await compare({ ...options, shard: "4/4", signal: AbortSignal.abort(), ...change });
    await expect(compare({ merge: [...shards.slice(1), odd] })).rejects.toThrow(message);
  });
});

it("the printed command keeps a setting that only a candidate shows to matter", async () => {
  const { command } = await compare({
    scenario: { ethernet: { gbps: 100, targetGbps: 100, mtu: 9000 } },
    candidates: [{ label: "it's slow", transport: "tcp", set: { "ethernet.gbps": 25 } }],
    signal: AbortSignal.abort(),
  });
  expect(command).toBe(
    "nvmeof compare --candidate 'it'\\''s slow=tcp,ethernet.gbps=25' --set ethernet.targetGbps=100 --set ssd.count=1 --seed 1",
  );
});

describe("compare refuses", () => {
  const hundred = Array.from({ length: 101 }, (_, index) => index + 1);
  it.each([
    [/10201 points, and the limit is 10000/, { sweep: { iodepth: hundred, numjobs: hundred } }],
    [/needs a list of values/, { sweep: { iodepth: [1, ""] } }],
    [/has a value twice/, { sweep: { iodepth: [1, "1"] } }],
    [/path.metres must be a number/, { sweep: { "path.metres": [1, "far"] } }],
    [
      /a sets blocksize, which is also swept/,
      {
        sweep: { bs: ["4k"] },
        candidates: [{ label: "a", transport: "tcp", set: { blocksize: "8k" } }],
      },
    ],
    [/^roce-v1: /, { transports: ["tcp", "roce-v1"], scenario: "campus" }],
    [/with its unit/, { budget: { p99: "200" } }],
    [/unknown figure in the budget "p95"/, { budget: { p95: "1ms" } }],
    [/I at most N/, { shard: "3/2" }],
    [/did you mean metro/, { scenario: "metor" }],
    [/path.loss is for the model/, { live: true, sweep: { "path.loss": [0] } }],
  ])("with %s", (message, options) => expect(compare(options)).rejects.toThrow(message));

  it("to write the page over a file that is no page", async () => {
    const notes = saved("notes.txt", "mine\n");
    const { status, stderr } = await nvmeof("compare", "--html", notes);
    expect([status, readFileSync(notes, "utf8")]).toEqual([2, "mine\n"]);
    expect(stderr).toMatch(/would overwrite/);
  });
});
