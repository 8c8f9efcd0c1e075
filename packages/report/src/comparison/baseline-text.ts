import type { BaselineReport } from "@nvmeof/experiment";
import { counted } from "../counted.js";
import type { Table } from "./tables.js";
import { listed, number, percent, signed } from "./words.js";

/** The fit is meant to come this close to each run's IOPS and mean latency. */
const GOOD_FIT = 0.1;
const MAX_NAMED = 6;

export function baselineCaveats({ runs, worstError, outside }: BaselineReport): string[] {
  const fit = `The drive is fitted to the baseline, whose IOPS and mean latencies it reproduces within ${percent(worstError)}.`;
  const missed = runs.filter(({ iops, meanUs }) =>
    [iops.error, meanUs?.error ?? 0].some((error) => Math.abs(error) > GOOD_FIT),
  );
  const names = listed([...new Set(missed.map(({ job }) => job))].slice(0, MAX_NAMED));
  const poor = ` That is a poor fit, as for ${names}: check that all runs are of one drive in one state, with no throttle that allows bursts.`;
  const more = outside.length - MAX_NAMED;
  return [
    worstError > GOOD_FIT ? fit + poor : fit,
    ...outside
      .slice(0, MAX_NAMED)
      .map((gap) => `Outside what the baseline covers, and so extrapolated: ${gap}.`),
    ...(more > 0 ? [`${counted(more, "more case")} outside the baseline: see the JSON.`] : []),
  ];
}

export function baselineTable({ runs }: BaselineReport): Table {
  const figures = (
    [
      ["iops", "IOPS", 0],
      ["meanUs", "mean us", 1],
      ["p99Us", "p99 us", 1],
      ["cpuUsPerIo", "CPU us", 1],
    ] as const
  ).filter(([key]) => runs.some((run) => run[key]));
  const rows = runs.map((run) => [
    run.job,
    run.direction,
    ...figures.flatMap(([key, , decimals]) => {
      const { measured, error } = run[key] ?? {};
      if (measured === undefined || error === undefined) return ["", ""];
      return [number(measured, decimals), `${signed(error * 100, 1)}%`];
    }),
  ]);
  const columns = [
    ...["run", "direction"].map((heading) => ({ heading, isText: true })),
    ...figures.flatMap(([, heading]) => [{ heading }, { heading: "model" }]),
  ];
  const caption =
    "The baseline as fio measured it, and how far the fitted model is from each figure";
  return { caption, columns, blocks: [rows], sharedCells: 0 };
}
