import { validate } from "@nvmeof/experiment/validate";
import { modelledFigure, simulate, singleJob, STUDIES } from "@nvmeof/simulator";
import { beforeAll, describe, expect, it } from "vitest";
import { nvmeof } from "../support/command-line.js";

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
      .filter(({ metric }) => ["iops", "meanUs", "addedUs"].includes(metric))
      .map(({ error }) => Math.abs(error));
    expect(misses.filter((miss) => miss <= 0.1).length).toBeGreaterThan(misses.length / 2);
    expect(validation.errors).toMatchObject({ points: misses.length, worst: Math.max(...misses) });
    expect(validation.errors.median).toBeLessThanOrEqual(0.1);
  });

  it("stays within 15% when each study is left out of the fit", () => {
    expect(validation.errors.leftOutMedian).toBeLessThanOrEqual(0.15);
    const changed = points.filter(({ modelled, leftOut }) => modelled !== leftOut.modelled);
    expect(changed.length).toBeGreaterThan(points.length / 2);
  });

  it("ranks each study's transports as the study does", () => {
    const orders = validation.studies.map(({ order }) => order);
    expect(orders.map(({ right }) => right)).toEqual(orders.map(({ pairs }) => pairs));
    expect(orders.filter(({ pairs }) => pairs > 0).length).toBeGreaterThanOrEqual(4);
  });

  it("gives the keys that repeat a point, with nothing of its study beside them", () => {
    const { transport, set, metric, modelled } = points.find((each) => each.transport === "roce");
    const again = modelledFigure(metric, simulate(singleJob(transport, set)));
    expect(again / modelled).toBeCloseTo(1, 2);
  });

  it("fits nothing to a transport that it calls uncalibrated", () => {
    const others = points.filter(({ evidence }) => evidence === "uncalibrated");
    expect(new Set(others.map(({ transport, usedInFit }) => `${transport} ${usedInFit}`))).toEqual(
      new Set(["ib false"]),
    );
  });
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
