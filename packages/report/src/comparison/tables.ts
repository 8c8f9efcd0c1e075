import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";
import { formatSize } from "@nvmeof/wire";
import { budgetText } from "./budget-text.js";
import {
  type Budget,
  faultOf,
  figuresIn,
  isOpenEnded,
  isUnjudged,
  meetsBudget,
} from "./budget-verdict.js";
import { LEGS } from "./causes.js";
import { type Contest, isUnsettled, markedLabel } from "./contests.js";
import {
  commitMark,
  duration,
  type Figure,
  FIGURE_NAMES,
  mebibytes,
  number,
  percent,
  signed,
} from "./words.js";

/** An interval that reaches no further than this share from its figure is not worth a column. */
const NOTABLE_SWING = 0.05;

/** Plain text, which each format escapes in its own way. */
export interface Table {
  readonly caption?: string;
  readonly columns: readonly { readonly heading: string; readonly isText?: boolean }[];
  /** The rows, in blocks that belong together. */
  readonly blocks: readonly (readonly (readonly string[])[])[];
  /** How many cells at the start of a row are the same throughout its block. */
  readonly sharedCells: number;
}

interface Column<Row> {
  readonly heading: string;
  readonly isText?: boolean;
  /** `baseline` is the same job on the local drive, if that is another row. */
  cell(row: Row, baseline: Row | undefined): string;
}

/** A column that has nothing to say of any row is left out. */
function tableOf<Row extends ComparisonRow>(
  contests: readonly Contest<Row>[],
  wanted: readonly Column<Row>[],
  labelOf: (row: Row) => string = markedLabel,
): Table {
  const cellsOf = (column: Column<Row>, { rows, baseline }: Contest<Row>): string[] =>
    rows.map((row) => column.cell(row, baseline === row ? undefined : baseline));
  const shared = ["job", ...Object.keys(contests[0]?.point ?? {})];
  const columns = wanted.filter((column) =>
    contests.some((contest) => cellsOf(column, contest).some(Boolean)),
  );
  return {
    columns: [
      ...[...shared, "transport"].map((heading) => ({ heading, isText: true })),
      ...columns,
    ],
    blocks: contests.map((contest) => {
      const cells = columns.map((column) => cellsOf(column, contest));
      const start = [contest.job, ...Object.values(contest.point).map(String)];
      return contest.rows.map((row, i) => [...start, labelOf(row), ...cells.map((of) => of[i]!)]);
    }),
    sharedCells: shared.length,
  };
}

/** A row in which no I/O completed has no such figure, and 0 would look like a good one. */
const figure = <Row extends ComparisonRow>(
  heading: string,
  cell: Column<Row>["cell"],
): Column<Row> => ({ heading, cell: (row, baseline) => (row.ios > 0 ? cell(row, baseline) : "") });

const latency = (name: Figure): Column<ComparisonRow & Partial<ModelledRow>> =>
  figure(
    `${FIGURE_NAMES[name]} us`,
    (row) => (row.tooFewSamples?.includes(name) ? "~" : "") + number(row.latencyUs[name], 1),
  );

const count = <Row>(heading: string, of: (row: Row) => number): Column<Row> => ({
  heading,
  cell: (row) => (of(row) > 0 ? number(of(row)) : ""),
});

const commit = (name: Figure): Column<ModelledRow> => ({
  heading: `commit ${FIGURE_NAMES[name]} us`,
  cell: (row) =>
    row.commitLatencyUs ? commitMark(row, name) + number(row.commitLatencyUs[name], 1) : "",
});

function intervalText(value: number, range: readonly number[] = [], decimals = 0): string {
  const isWide = range.some((end) => Math.abs(end - value) > NOTABLE_SWING * value);
  return isWide ? range.map((end) => number(end, decimals)).join(" to ") : "";
}

const IOPS: Column<ComparisonRow> = { heading: "IOPS", cell: ({ iops }) => number(iops) };
const MIBPS: Column<ComparisonRow> = {
  heading: "MiB/s",
  cell: ({ bytesPerSecond }) => number(mebibytes(bytesPerSecond)),
};
const BESIDE: Column<ComparisonRow>[] = [
  figure("of pcie", (row, baseline) => (baseline ? percent(row.iops / baseline.iops) : "")),
  figure("added us", (row, baseline) =>
    baseline ? signed(row.latencyUs.mean - baseline.latencyUs.mean, 1) : "",
  ),
  count("depth found", ({ latencyDepth = 0 }) => latencyDepth),
  count("errors", ({ errors }) => errors),
];

export const measuredTable = (contests: readonly Contest<ComparisonRow>[]): Table =>
  tableOf(contests, [IOPS, MIBPS, latency("mean"), latency("p99"), ...BESIDE]);

export const modelledTable = (contests: readonly Contest[]): Table =>
  tableOf<ModelledRow>(
    contests,
    [
      { ...IOPS, cell: (row) => `${number(row.iops)}${isUnsettled(row) ? " *" : ""}` },
      figure("IOPS, other seeds", ({ iops, interval }) => intervalText(iops, interval?.iops)),
      count("offered", ({ fallsBehind, offeredIops }) => (fallsBehind ? offeredIops! : 0)),
      MIBPS,
      latency("mean"),
      // With a fixed depth, the two intervals say the same.
      figure("mean, other seeds", ({ iops, latencyUs: { mean }, interval }) =>
        intervalText(iops, interval?.iops) ? "" : intervalText(mean, interval?.meanUs, 1),
      ),
      latency("p99"),
      commit("mean"),
      ...BESIDE,
      figure("CPU us", ({ cpuUsPerIo: { host, target } }) => number(host + target, 1)),
      {
        heading: "bottleneck",
        isText: true,
        cell: ({ bottleneck, collapse }) => (collapse === undefined ? bottleneck : "no progress"),
      },
      {
        heading: "evidence",
        isText: true,
        cell: ({ evidence, poorFit }) => (poorFit ? `${evidence}, poor fit` : evidence),
      },
      { heading: "in", isText: true, cell: ({ extrapolatedIn = [] }) => extrapolatedIn.join(", ") },
    ],
    ({ label }) => label,
  );

export const costsTable = (contests: readonly Contest[]): Table => ({
  caption: "Where an I/O's time goes, queueing included, and the CPU that it costs, in us",
  ...tableOf<ModelledRow>(contests, [
    ...LEGS.map((leg) => figure<ModelledRow>(leg, (row) => number(row.breakdownUs[leg], 1))),
    { ...latency("p999"), heading: "p99.9" },
    figure("host CPU", ({ cpuUsPerIo }) => number(cpuUsPerIo.host, 1)),
    figure("target CPU", ({ cpuUsPerIo }) => number(cpuUsPerIo.target, 1)),
    {
      heading: "simulated",
      isText: true,
      cell: ({ ios, simulatedSeconds, steady }) =>
        `${number(ios)} I/Os, ${number(simulatedSeconds * 1000)} ms${steady ? "" : " *"}`,
    },
  ]),
});

/** Undefined for one host and a job with no size, where the other tables say it all. */
export function limitsTable(contests: readonly Contest[]): Table | undefined {
  const hasNews = ({ hosts, completionSeconds, bottleneck }: ModelledRow): boolean =>
    hosts > 1 ||
    completionSeconds !== undefined ||
    bottleneck === "link" ||
    bottleneck === "credits";
  if (!contests.some(({ rows }) => rows.some(hasNews))) return undefined;
  const ofWorst = (heading: string, key: "iops" | "p99Us" | "maxUs"): Column<ModelledRow> => ({
    heading,
    cell: ({ hosts, worstHost }) => (worstHost && hosts > 1 ? number(worstHost[key]) : ""),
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
      ofWorst("its p99 us", "p99Us"),
      ofWorst("its max us", "maxUs"),
      {
        heading: "all done in",
        cell: ({ completionSeconds: seconds }) => (seconds ? duration(seconds) : ""),
      },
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
  `${number(Math.ceil(mebibytes(bytes) * 10) / 10, 1)} MiB`;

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
    ...figuresIn(budget).map(latency),
    ...figuresIn(budget).map(commit),
    { heading: "as given", isText: true, cell: standingOf },
    {
      heading: "most IOPS within it",
      cell(row) {
        if (isUnjudged(row)) return "";
        return `${isOpenEnded(row, budget) ? "at least " : ""}${number(row.budget?.maxIops ?? 0)}`;
      },
    },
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
