import type { Errors, ValidatedPoint, ValidatedStudy, Validation } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import type { Table } from "./tables.js";
import { formatTable } from "./boxed-table.js";
import { number, signed } from "./words.js";

const METRICS: Readonly<Record<ValidatedPoint["metric"], string>> = {
  iops: "IOPS",
  gbps: "Gb/s",
  meanUs: "mean us",
  networkUs: "us in the network",
  hostCpuPercent: "host CPU %",
  addedUs: "us over local",
  p99Us: "p99 us",
  p999Us: "p99.9 us",
  targetCpuUs: "target CPU us",
};

const share = (value: number): string => `${number(value * 100, 1)}%`;
const miss = (error: number): string => `${signed(error * 100, 0)}%`;

function errorsText({ points, median, worst, leftOutMedian, leftOutWorst }: Errors): string {
  return (
    `Throughputs and mean latencies (${points}): median error ${share(median)}, worst ${share(worst)}; ` +
    `with the rig left out of the fit, ${share(leftOutMedian)} and ${share(leftOutWorst)}.`
  );
}

function cellsOf(point: ValidatedPoint): string[] {
  const decimals = point.metric === "iops" ? 0 : 1;
  return [
    point.transport + (point.evidence === "calibrated" ? "" : " (uncalibrated)"),
    point.run,
    METRICS[point.metric],
    number(point.published, decimals),
    number(point.modelled, decimals),
    miss(point.error),
    miss(point.leftOut.error),
    point.usedInFit ? "yes" : "no",
  ];
}

function formatStudy(study: ValidatedStudy): string {
  const { points, order } = study;
  const blocks = groupedBy(points, ({ transport, run }) => [transport, run]).map((own) =>
    own.map(cellsOf),
  );
  const columns = [
    ...["transport", "run", "figure"].map((heading) => ({ heading, isText: true })),
    ...["published", "modelled", "error", "left out", "in the fit"].map((heading) => ({ heading })),
  ];
  return [
    `${study.id}: ${study.title}`,
    study.secondHand ? `${study.url}\nSecond-hand, from ${study.quotedBy!}` : study.url,
    formatTable({ columns, blocks, sharedCells: 2 }),
    `Assumed: ${study.assumed}`,
    study.unused && `Not modelled: ${study.unused}`,
    order.pairs > 0 && `Transports in the published order: ${order.right} of ${order.pairs} pairs.`,
    study.errors && errorsText(study.errors),
  ]
    .filter(Boolean)
    .join("\n");
}

const KINDS = {
  all: "all",
  reads: "reads",
  writes: "writes",
  itsPart: "the transport's part",
  p99: "p99",
} as const;

/** The errors of each transport, and then of the fabrics together. */
export function errorsTable({ transports, fabrics }: Validation): Table {
  const rowsOf = (name: string, kind: string, errors?: Errors): string[][] => {
    if (!errors) return [];
    const { points, median, leftOutMedian, leftOutWorst } = errors;
    return [[name, kind, String(points), ...[median, leftOutMedian, leftOutWorst].map(share)]];
  };
  const blocks = transports.map((each) =>
    Object.entries(KINDS).flatMap(([key, kind]) =>
      rowsOf(
        `${each.transport}, ${counted(each.rigs, "rig")}`,
        kind,
        each[key as keyof typeof KINDS],
      ),
    ),
  );
  return {
    caption: "Median errors. All but p99 are of throughputs and mean latencies",
    columns: [
      ...["transport", "figures"].map((heading) => ({ heading, isText: true })),
      ...["count", "fitted", "left out", "worst left out"].map((heading) => ({ heading })),
    ],
    blocks: [...blocks, rowsOf("fabrics", KINDS.all, fabrics)].filter(({ length }) => length > 0),
    sharedCells: 1,
  };
}

export function formatValidation(validation: Validation): string {
  const heading = "Published figures were measured on hardware, by others. Ours are modelled.";
  const table = errorsTable(validation);
  const summary = table.blocks.length > 0 ? [formatTable(table)] : [];
  return `${[heading, ...validation.studies.map(formatStudy), ...summary].join("\n\n")}\n`;
}
