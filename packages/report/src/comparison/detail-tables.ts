/** The tables that explain the main one. */

import type { ModelledRow } from "@nvmeof/experiment";
import { formatSize } from "@nvmeof/wire";
import { budgetText } from "./budget-text.js";
import { type Budget, faultOf, figuresIn, isUnjudged, meetsBudget } from "./budget-verdict.js";
import { LEGS } from "./causes.js";
import { endedEarly, type Contest, isUnsettled, markedLabel } from "./contests.js";
import {
  type Column,
  commit,
  count,
  figure,
  latency,
  mostIops,
  type Table,
  tableOf,
} from "./tables.js";
import { secondsText, timeCell } from "./units.js";
import { compact, number } from "./words.js";

export const costsTable = (contests: readonly Contest[]): Table => ({
  caption: "Where an I/O's time goes, queueing included, and the CPU that it costs",
  ...tableOf<ModelledRow>(contests, [
    ...LEGS.map((leg) => figure<ModelledRow>(leg, (row) => timeCell(row.breakdownUs[leg]))),
    latency("p999"),
    figure("host CPU", ({ cpuUsPerIo }) => timeCell(cpuUsPerIo.host)),
    figure("target CPU", ({ cpuUsPerIo }) => timeCell(cpuUsPerIo.target)),
    {
      heading: "simulated",
      isText: true,
      cell: (row) =>
        `${number(row.ios)} I/Os, ${secondsText(row.simulatedSeconds)}${endedEarly(row) ? " *" : ""}`,
    },
  ]),
});

/** Undefined for one host whose limit is in no link, where the other tables say it all. */
export function limitsTable(contests: readonly Contest[]): Table | undefined {
  const hasNews = ({ hosts, bottleneck }: ModelledRow): boolean =>
    hosts > 1 || bottleneck === "link" || bottleneck === "credits";
  if (!contests.some(({ rows }) => rows.some(hasNews))) return undefined;
  const ofWorst = (heading: string, key: "iops" | "p99Us" | "maxUs"): Column<ModelledRow> => ({
    heading,
    cell: ({ hosts, worstHost }) =>
      worstHost && hosts > 1 ? (key === "iops" ? compact : timeCell)(worstHost[key]) : "",
  });
  return {
    caption: "Where the limit is, and how the worst host fares",
    ...tableOf<ModelledRow>(contests, [
      { heading: "bottleneck at", isText: true, cell: ({ bottleneckAt = "" }) => bottleneckAt },
      {
        heading: "worst host",
        isText: true,
        cell: ({ hosts, worstHost }) => (worstHost && hosts > 1 ? worstHost.name : ""),
      },
      ofWorst("its IOPS", "iops"),
      ofWorst("its p99", "p99Us"),
      ofWorst("its slowest", "maxUs"),
    ]),
  };
}

const TROUBLES = {
  drops: "drops",
  retransmits: "retransmits",
  pauseFrames: "pause frames",
  ecnMarks: "ECN marks",
  creditStalls: "credit stalls",
};

/** Undefined if the network had a quiet time. */
export function networkTable(contests: readonly Contest[]): Table | undefined {
  const columns = [
    ...Object.entries(TROUBLES).map(([key, heading]) =>
      count<ModelledRow>(heading, ({ counters }) => counters[key as keyof typeof TROUBLES]),
    ),
    count<ModelledRow>("stalled I/Os", ({ stalls }) =>
      stalls && !stalls.inWarmUp ? stalls.ios : 0,
    ),
  ];
  const troubled = contests
    .map((contest) => ({
      ...contest,
      rows: contest.rows.filter((row) => columns.some((column) => column.cell(row, undefined))),
    }))
    .filter(({ rows }) => rows.length > 0);
  if (troubled.length === 0) return undefined;
  return {
    caption: "What happened in the network",
    ...tableOf<ModelledRow>(troubled, [
      count("frames", ({ counters }) => counters.frames),
      ...columns,
    ]),
  };
}

/** Rounded up, so that it is enough. */
export const bufferText = (bytes: number): string =>
  `${number(Math.ceil((bytes / 2 ** 20) * 10) / 10, 1)} MiB`;

/** Each candidate's largest figures, over all its jobs and points. */
export function findingsTable(candidates: readonly (readonly ModelledRow[])[]): Table {
  type Rows = readonly ModelledRow[];
  const most =
    (key: keyof ModelledRow["findings"], show: (value: number) => string) => (rows: Rows) => {
      const value = rows.reduce((max, { findings }) => Math.max(max, findings[key] ?? 0), 0);
      return value > 0 ? show(value) : "";
    };
  const columns = [
    { heading: "transport", isText: true, cell: (rows: Rows) => markedLabel(rows[0]!) },
    { heading: "credits to fill a link", cell: most("creditsToFillLink", number) },
    { heading: "switch buffer for PFC", cell: most("bufferBytesForPfc", bufferText) },
    {
      heading: "adapter memory for a connection",
      cell: most("adapterBytesPerConnection", formatSize),
    },
    { heading: "adapter memory at the target", cell: most("targetAdapterBytes", formatSize) },
  ].filter(({ cell }) => candidates.some(cell));
  const rows = candidates.map((each) => columns.map(({ cell }) => cell(each)));
  return { caption: "What the hardware must hold", columns, blocks: [rows], sharedCells: 0 };
}

const FAULTS = { errors: "I/Os fail", "falls-behind": "falls behind" } as const;

function standingOf(row: ModelledRow): string {
  if (isUnjudged(row)) return isUnsettled(row) ? "not settled" : "no commit measured";
  if (meetsBudget(row)) return "meets";
  const fault = faultOf(row);
  return fault ? `misses: ${FAULTS[fault]}` : "misses";
}

export const budgetTable = (contests: readonly Contest[], budget: Budget): Table => ({
  caption: `Against the budget, a ${budgetText(budget)}${contests.some(({ rows }) => rows.some(({ stages }) => stages)) ? ", with latency and loads from before the first event" : ""}`,
  ...tableOf<ModelledRow>(contests, [
    ...figuresIn(budget).map((name) => latency(name)),
    ...figuresIn(budget).map(commit),
    { heading: "as given", isText: true, cell: standingOf },
    mostIops(budget),
    {
      heading: "reached at",
      isText: true,
      cell(row) {
        if (isUnjudged(row)) return "";
        const best = row.loads?.findLast(({ met }) => met);
        return best ? `iodepth ${best.iodepth}${best.paced ? ", rate-limited" : ""}` : "no load";
      },
    },
  ]),
});
