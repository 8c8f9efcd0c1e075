import { readFileSync } from "node:fs";
import { validate } from "@nvmeof/experiment/validate";
import { evidenceOf, modelledFigure, simulate, singleJob, STUDIES } from "@nvmeof/simulator";
import { beforeAll, describe, expect, it } from "vitest";
import { nvmeof } from "../support/command-line.js";
import { model } from "../support/model.js";

const HEADLINE = ["iops", "gbps", "meanUs", "addedUs"];

describe("validate", () => {
  let validation;
  let points;
  beforeAll(async () => {
    validation = await validate({});
    points = validation.studies.flatMap((study) => study.points);
  }, 400_000);

  it("reruns every published figure", () => {
    const figures = STUDIES.flatMap(({ runs }) =>
      runs.flatMap((run) => Object.values(run.published)),
    );
    expect(points.map(({ published }) => published)).toEqual(figures);
    for (const { modelled, published, error } of points) {
      expect(error).toBeCloseTo(modelled / published - 1, 2);
    }
  });

  it("has a median error of at most a tenth on latency means and IOPS", () => {
    const misses = points
      .filter(({ metric }) => HEADLINE.includes(metric))
      .map(({ error }) => Math.abs(error));
    expect(misses.filter((miss) => miss <= 0.1).length).toBeGreaterThan(misses.length / 2);
    expect(validation.errors).toMatchObject({ points: misses.length, worst: Math.max(...misses) });
    expect(validation.errors.median).toBeLessThanOrEqual(0.1);
  });

  it("stays within 12% over fabrics when each rig is left out of the fit", () => {
    const misses = points
      .filter(({ transport, metric }) => transport !== "pcie" && HEADLINE.includes(metric))
      .map(({ leftOut }) => Math.abs(leftOut.error));
    expect(misses.filter((miss) => miss <= 0.12).length).toBeGreaterThan(misses.length / 2);
    expect(validation.fabrics.points).toBe(misses.length);
    expect(validation.fabrics.leftOutMedian).toBeLessThanOrEqual(0.12);
    const changed = points.filter(({ modelled, leftOut }) => modelled !== leftOut.modelled);
    expect(changed.length).toBeGreaterThan(points.length / 2);
  });

  it("leaves a study out with the others of its rig, though it is not fitted itself", () => {
    const second = validation.studies.find(({ id }) => id === "cloudlab-m510-b");
    expect([second.rig, second.points.some(({ usedInFit }) => usedInFit)]).toEqual([
      "cloudlab-m510-a",
      false,
    ]);
    expect(second.points.some(({ modelled, leftOut }) => modelled !== leftOut.modelled)).toBe(true);
  });

  it.each(["pcie", "tcp", "roce"])(
    "gives %s the errors that compare and the manual state",
    (name) => {
      const { all, reads, writes, itsPart, p99 } = validation.transports.find(
        ({ transport }) => transport === name,
      );
      const own = points.filter(({ transport }) => transport === name);
      expect(reads.points + writes.points).toBe(all.points);
      expect(all.points).toBe(own.filter(({ metric }) => HEADLINE.includes(metric)).length);
      expect(p99.points).toBe(own.filter(({ metric }) => metric === "p99Us").length);

      // If these fail, run `npm run calibrate`.
      const { typicalError, errorOfItsPart } = evidenceOf(name);
      expect(Math.abs(typicalError - all.leftOutMedian)).toBeLessThan(0.015);
      expect(Math.abs(errorOfItsPart - itsPart.leftOutMedian)).toBeLessThan(0.03);
      const manual = readFileSync(new URL("../../docs/calibration.md", import.meta.url), "utf8");
      const cells = manual.match(new RegExp(`^\\| ${name}, .*`, "m"))[0].split("|");
      expect(parseFloat(cells[5])).toBeCloseTo(100 * typicalError, 1);
    },
  );

  it("ranks each study's transports as the study does", () => {
    const orders = validation.studies.map(({ order }) => order);
    expect(orders.map(({ right }) => right)).toEqual(orders.map(({ pairs }) => pairs));
    expect(orders.filter(({ pairs }) => pairs > 0).length).toBeGreaterThanOrEqual(4);
  });

  it("gives the keys that repeat a point, with nothing of its study beside them", () => {
    const { transport, set, metric, modelled } = points.find((each) => each.transport === "roce");
    const simulation = singleJob(transport, set);
    const again = modelledFigure(metric, [simulation], simulate(simulation));
    expect(again / modelled).toBeCloseTo(1, 2);
  });

  it("fits nothing to a transport that it calls uncalibrated", () => {
    const others = points.filter(({ evidence }) => evidence === "uncalibrated");
    expect(new Set(others.map(({ transport, usedInFit }) => `${transport} ${usedInFit}`))).toEqual(
      new Set(["ib false", "iwarp false"]),
    );
  });
});

// The study's sizes and its switch, each a quarter as large.
it.each([
  [2, 27, false],
  [3, 27, true],
  [4, 20, false],
  [4, 24, true],
])("an incast of %i hosts with %i MiB in flight loses frames: %s", (hosts, mebibytes, loses) => {
  const { rig } = STUDIES.find(({ id }) => id === "uno-incast-2026");
  const { counters } = model("roce", {
    ...rig,
    "ethernet.bufferMiB": rig["ethernet.bufferMiB"] / 4,
    "host.count": hosts,
    bs: `${(mebibytes * 256) / hosts}k`,
    ios: 3 * hosts,
  });
  expect(counters.drops > 0).toBe(loses);
});

it("validate prints one study, with its source and whether that is second-hand", async () => {
  const { stdout } = await nvmeof("validate", "guz-systor17");
  expect(stdout).toMatch(/systor\.org.*\nSecond-hand, from https:/);
  expect(stdout).toMatch(/roce +│ kernel target +│ us over local +│ +11\.7 │/);
});

it("validate names the study that was meant", async () => {
  const { status, stderr } = await nvmeof("validate", "cheops32");
  expect([status, stderr]).toEqual([2, expect.stringContaining("did you mean cheops23?")]);
});

it("validate --json says of each point whether it was used in the fit", async () => {
  const { studies } = JSON.parse((await nvmeof("validate", "i10-nsdi20", "--json")).stdout);
  expect(studies[0].points.map(({ usedInFit }) => usedInFit)).toEqual([true, true, false, false]);
});
