import type { BaselineReport, BaselineRow, ModelledRow } from "@nvmeof/experiment";
import { GOOD_FIT } from "@nvmeof/experiment/baseline-report";
import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import { greatestOf } from "./lists.js";
import type { Table } from "./tables.js";
import { labelsOf, listed, number, percent, signed } from "./words.js";

const MAX_NAMED = 6;

const LIMITS: Record<NonNullable<BaselineRow["limitedBy"]>, string> = {
  cpu: "the host's CPU",
  rate: "a rate limit",
  flow: "flow",
  thinktime: "thinktime",
  flushes: "flushes",
  pauses: "pauses between I/Os",
};

const isOverFabric = ({ transport = "pcie" }: BaselineRow): boolean => transport !== "pcie";

function jobsOf(rows: readonly { readonly job: string }[]): string {
  const names = [...new Set(rows.map(({ job }) => job))];
  const more = names.length > MAX_NAMED ? [`${names.length - MAX_NAMED} more`] : [];
  return listed([...names.slice(0, MAX_NAMED), ...more]);
}

/** A job may be called "1" or "read", which would be lost in a sentence. */
const jobsNamed = (rows: readonly { readonly job: string }[]): string =>
  `${new Set(rows.map(({ job }) => job)).size > 1 ? "jobs" : "job"} ${jobsOf(rows)}`;

/** For the top of a report. */
export function poorFitWarning(results: readonly ModelledRow[]): string | false {
  const poor = results.filter(({ poorFit }) => poorFit);
  const worst = greatestOf(poor.map(({ baselineError = 0 }) => baselineError));
  return (
    poor.length > 0 &&
    `Poor fit: the model misses the baseline by up to ${percent(worst)}, so the results for ${labelsOf(poor)} may be as far out.`
  );
}

function fitText({ runs, worstError }: BaselineReport): string {
  const fabrics = [...new Set(runs.filter(isOverFabric).map(({ transport }) => transport!))];
  const fitted =
    fabrics.length > 0
      ? `The drive, the machines and the path are fitted to the baseline, with runs over ${listed(fabrics)},`
      : "The drive is fitted to the baseline,";
  const fit = `${fitted} whose IOPS and mean latencies ${fabrics.length > 0 ? "the model" : "it"} reproduces within ${percent(worstError)}.`;
  if (worstError <= GOOD_FIT) return fit;
  const missed = runs
    .filter(
      ({ iops, meanUs }) => Math.max(Math.abs(iops.error), Math.abs(meanUs?.error ?? 0)) > GOOD_FIT,
    )
    .map((run) => ({ job: isOverFabric(run) ? `${run.job} over ${run.transport!}` : run.job }));
  const rig = fabrics.length > 0 ? ", and that the scenario is the network that they ran on" : "";
  return `${fit} That is a poor fit, as for ${jobsOf(missed)}: check that all runs are of one drive in one state, with no throttle that allows bursts${rig}.`;
}

/** At most a few sentences of one kind. The JSON has them all. */
function fewOf(sentences: readonly string[], noun: string, where: string): string[] {
  const more = sentences.length - MAX_NAMED;
  const rest = more > 0 ? [`${counted(more, `more ${noun}`)} ${where}: see the JSON.`] : [];
  return [...sentences.slice(0, MAX_NAMED), ...rest];
}

export function baselineCaveats(baseline: BaselineReport): string[] {
  const { runs, outside, leftOut = [], notes = [] } = baseline;
  const spanning = groupedBy(
    runs.filter(({ drives = 1 }) => drives > 1),
    ({ drives }) => drives,
  );
  const limited = groupedBy(
    runs.filter(({ limitedBy }) => limitedBy),
    ({ limitedBy }) => limitedBy,
  );
  const unused = groupedBy(leftOut, ({ file, reason }) => [file, reason]).map(
    (some) =>
      `Left out of the baseline: ${jobsNamed(some)} in ${some[0].file}, as ${some[0].reason}.`,
  );
  return [
    fitText(baseline),
    ...fewOf(unused, "reason", "for leaving runs out"),
    ...spanning.map(
      (some) =>
        `In the baseline, ${jobsNamed(some)} ran on ${some[0].drives!} drives together, and the fitted drive is one of them.`,
    ),
    ...limited.map(
      (some) =>
        `In the baseline, the pace of ${jobsNamed(some)} was set by ${LIMITS[some[0].limitedBy!]}, and not by the drive.`,
    ),
    ...notes.map((note) => `Of the baseline: ${note}.`),
    ...fewOf(
      outside.map((gap) => `Outside what the baseline covers, and so extrapolated: ${gap}.`),
      "case",
      "outside the baseline",
    ),
  ];
}

export function baselineTable({ runs }: BaselineReport): Table {
  const texts = [
    { heading: "run", of: ({ job }: BaselineRow) => job },
    {
      heading: "transport",
      of: (run: BaselineRow) => (runs.some(isOverFabric) ? run.transport! : ""),
    },
    { heading: "direction", of: ({ direction }: BaselineRow) => direction },
    { heading: "drives", of: ({ drives = 1 }: BaselineRow) => (drives > 1 ? String(drives) : "") },
    { heading: "limited by", of: ({ limitedBy }: BaselineRow) => limitedBy ?? "" },
  ].filter(({ of }) => runs.some(of));
  const figures = (
    [
      ["iops", "IOPS", 0],
      ["meanUs", "mean us", 1],
      ["p99Us", "p99 us", 1],
      ["cpuUsPerIo", "CPU us", 1],
    ] as const
  ).filter(([key]) => runs.some((run) => run[key]));
  const rows = runs.map((run) => [
    ...texts.map(({ of }) => of(run)),
    ...figures.flatMap(([key, , decimals]) => {
      const { measured, error } = run[key] ?? {};
      if (measured === undefined || error === undefined) return ["", ""];
      return [number(measured, decimals), `${signed(error * 100, 1)}%`];
    }),
  ]);
  const columns = [
    ...texts.map(({ heading }) => ({ heading, isText: true })),
    ...figures.flatMap(([, heading]) => [{ heading }, { heading: "model" }]),
  ];
  const caption =
    "The baseline as fio measured it, and how far the fitted model is from each figure";
  return { caption, columns, blocks: [rows], sharedCells: 0 };
}
