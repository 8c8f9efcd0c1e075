import type { Errors, ValidatedPoint, ValidatedStudy, Validation } from "@nvmeof/experiment";
import { formatTable } from "./text.js";
import { number, signed } from "./words.js";

const METRICS: Readonly<Record<ValidatedPoint["metric"], string>> = {
  iops: "IOPS",
  meanUs: "mean us",
  addedUs: "us over local",
  p99Us: "p99 us",
  p999Us: "p99.9 us",
  targetCpuUs: "target CPU us",
};

const share = (value: number): string => `${number(value * 100, 1)}%`;
const miss = (error: number): string => `${signed(error * 100, 0)}%`;

function errorsText({ points, median, worst, leftOutMedian, leftOutWorst }: Errors): string {
  return (
    `Latency means and IOPS (${points}): median error ${share(median)}, worst ${share(worst)}; ` +
    `with the study left out of the fit, ${share(leftOutMedian)} and ${share(leftOutWorst)}.`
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
  const blocks = new Map<string, string[][]>();
  for (const point of points) {
    const key = `${point.transport} ${point.run}`;
    blocks.set(key, [...(blocks.get(key) ?? []), cellsOf(point)]);
  }
  const columns = [
    ...["transport", "run", "figure"].map((heading) => ({ heading, isText: true })),
    ...["published", "modelled", "error", "left out", "in the fit"].map((heading) => ({ heading })),
  ];
  return [
    `${study.id}: ${study.title}`,
    study.secondHand ? `${study.url}\nSecond-hand, from ${study.quotedBy!}` : study.url,
    formatTable({ columns, blocks: [...blocks.values()], sharedCells: 2 }),
    `Assumed: ${study.assumed}`,
    study.unused && `Not modelled: ${study.unused}`,
    order.pairs > 0 && `Transports in the published order: ${order.right} of ${order.pairs} pairs.`,
    errorsText(study.errors),
  ]
    .filter(Boolean)
    .join("\n");
}

export function formatValidation({ studies, errors }: Validation): string {
  const total = studies.length > 1 ? [`All studies. ${errorsText(errors)}`] : [];
  const heading = "Published figures were measured on hardware, by others. Ours are modelled.";
  return `${[heading, ...studies.map(formatStudy), ...total].join("\n\n")}\n`;
}
