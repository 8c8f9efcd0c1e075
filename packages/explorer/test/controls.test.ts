import { PRESET_NAMES } from "@nvmeof/experiment";
import { describe, expect, it } from "vitest";
import { isChoice, showValue } from "../src/control.js";
import { Exploration } from "../src/exploration.js";

function formOf(address, settings = {}, input = {}) {
  return new Exploration({ input, settings }).formOf(new URLSearchParams(address));
}

const flagsOf = (job) => ({
  options: Object.entries(job).map(([name, value]) => ({ name, value: String(value) })),
});
const jobOf = ({ question: { input, settings } }) => ({
  ...Object.fromEntries((input.options ?? []).map(({ name, value }) => [name, value])),
  ...settings.set,
});
const controlsOf = ({ panels }) => panels.flatMap(({ controls }) => controls);
const idsOf = (form) => controlsOf(form).map(({ id }) => id);

it.each(PRESET_NAMES)("each control of %s takes the value that it shows", (preset) => {
  const start = formOf({ preset, transports: "tcp" });
  const shown = controlsOf(start)
    .filter((control) => control.start !== undefined)
    .map((control) => [control.id, showValue(control, control.start)]);
  const form = formOf([["preset", preset], ["transports", "tcp"], ...shown]);
  expect(form.mistakes).toEqual(new Map());
  expect(form.values).toEqual(start.values);
});

it("every stop of every slider can be simulated on one rack", () => {
  const exploration = new Exploration({ input: {}, settings: { transports: ["tcp"] } });
  const formAt = (address) => exploration.formOf(new URLSearchParams(address));
  for (const control of controlsOf(formAt(""))) {
    for (const stop of isChoice(control) ? control.options.keys() : control.steps) {
      const { mistakes, values } = formAt({ [control.id]: showValue(control, stop) });
      expect([mistakes, values[control.id]]).toEqual([new Map(), stop]);
    }
  }
});

describe("the workload", () => {
  it.each([
    ["reads=70", { rw: "randrw", rwmixread: "70" }],
    ["reads=0&pattern=sequential", { rw: "write" }],
    ["size=128k&depth=32", { bs: "128k", iodepth: "32" }],
    ["rate=20000&threads=4&reads=70", { numjobs: "4", rate_iops: "3500,1500" }],
    ["rate=20000&reads=0", { rw: "randwrite", rate_iops: "20000" }],
  ])("at %s is %j", (address, job) => expect(jobOf(formOf(address))).toMatchObject(job));

  it("keeps a host's rate when its mix or its threads change", () => {
    const form = formOf("preset=virtualisation&transports=tcp&reads=50&threads=8");
    expect(form.values.rate).toBe(16_000);
    expect(form.question.settings.set).toMatchObject({ rate_iops: "1000,1000" });
  });

  it("shows no one value where the jobs differ, and changes only what is moved", () => {
    const form = formOf("preset=database&depth=4");
    expect(form.values).toMatchObject({ depth: 4, size: undefined, reads: undefined });
    expect(form.question.settings.set).toEqual({ iodepth: 4 });
    expect(idsOf(form)).toEqual(expect.arrayContaining(["hosts.db", "mirror"]));
    expect(idsOf(form)).not.toContain("hosts");
  });

  it("keeps the jobs' pattern when their mix moves, and offers no mix where it could not", () => {
    expect(formOf("preset=database&reads=50").question.settings.set.rw).toBe("rw");
    expect(idsOf(formOf("preset=checkpoints&transports=fc"))).not.toContain("reads");
    expect(idsOf(formOf("", {}, flagsOf({ rw: "rw", rate: "9m,1m" })))).not.toContain("reads");
  });

  it("beats an option that competes with the control's", () => {
    const { question } = formOf("size=8k", {}, flagsOf({ rw: "read", bssplit: "4k/50:64k/50" }));
    expect(question.settings.set).toEqual({ bs: "8k" });
  });
});

describe("the command line", () => {
  it("is where the controls start, and a preset replaces only its hardware", () => {
    const given = [{ set: { "host.count": "3", bs: "16k" } }, flagsOf({ rw: "write" })];
    expect(formOf("", ...given).values).toMatchObject({ hosts: 3, size: 16_384, drives: 1 });
    expect(formOf("preset=array", ...given).values).toMatchObject({ hosts: 16, reads: 0 });
  });

  it("keeps a preset's jobs when it also changes that preset", () =>
    expect(idsOf(formOf("", { scenario: "database", set: { "ssd.count": 2 } }))).toContain(
      "hosts.db",
    ));

  it("has its events first, and the page may restore what they fail", () => {
    const given = { scenario: "virtualisation", transports: ["fc"], fail: ["switch-a1"] };
    const { question } = formOf("fail=isl-b&restore=controller-b", given);
    expect(question.settings.set).toEqual({
      ...{ "events.4.fail": "switch-a1", "events.5.restore": "controller-b" },
      "events.6.fail": "isl-b",
    });
  });

  it("takes away the control of a key that it sweeps", () => {
    const sweep = { blocksize: ["4k", "8k"], "path.metres": [1, 2], rwmixread: [30, 70] };
    const ids = idsOf(formOf("", { sweep }));
    expect(["size", "distance", "depth", "reads"].filter((id) => ids.includes(id))).toEqual([
      "depth",
    ]);
  });

  it("keeps its other limits when the p99 budget moves", () => {
    const budgetAt = (address) =>
      formOf(address, { budget: { mean: "1ms", p99: "2ms" } }).question.settings.budget;
    expect(budgetAt("budget=500us")).toEqual({ mean: "1ms", p99: "500us" });
    expect(budgetAt("budget=none")).toEqual({ mean: "1ms" });
  });

  it("is checked before anything is served", () =>
    expect(() => formOf("", { set: { "path.metre": 1 } })).toThrow(/did you mean path.metres/));
});

describe("a mistake", () => {
  it.each([
    ["distance=far&depth=4", { distance: /write it like 80 km/ }],
    ["hosts=5000&fc=33", { hosts: /from 1 to 1024/, fc: /one of 8, 16, 32, 64/ }],
    ["rate=10&threads=32", { threads: /10 IOPS into 32/ }],
    ["reads=150", { reads: /100/ }],
    ["transports=", { transports: /at least one/ }],
    ["transports=fcoe&preset=lossy", { transports: /fcoe: .*PFC/ }],
    ["fail=fabric-b&depth=4", { fail: /fabric-b/ }],
    ["jobs=0123", { jobs: /drop it in again/ }],
    ["preset=/etc/passwd", { preset: /there is no preset/ }],
    ["baseline=/etc/passwd", { baseline: /cannot have gone over/ }],
  ])("in %s stands at its control", (address, expected) => {
    const patterns = Object.entries(expected).map(([id, text]) => [
      id,
      expect.stringMatching(text),
    ]);
    expect([...formOf(address).mistakes]).toEqual(patterns);
  });

  it("is none where a later change gives a failure its part", () =>
    expect(formOf("fail=fabric-b&fabrics=two").mistakes.size).toBe(0));
});
