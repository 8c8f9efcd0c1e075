/** A comparison for a terminal: the answer, then one table, and all else on request. */

import type { Comparison } from "@nvmeof/api";
import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { busyCoreNote } from "./caveats.js";
import { confidenceText } from "./confidence.js";
import { contestsByJob, markedLabel } from "./contests.js";
import { fittedTable } from "./fitted-table.js";
import { recommendationOf } from "./recommendation.js";
import { alertsOn } from "./remarks.js";
import { dropsOn } from "./stages.js";
import { type Summary, summaryOf } from "./summary.js";
import { modelledTable, type Table } from "./tables.js";
import { jobLine } from "./workload-text.js";
import { wrapped } from "./wrapped.js";

const USUAL_WIDTH = 80;
/** No table can be read in less. */
const LEAST_WIDTH = 40;

export interface TextOptions {
  /** In columns. */
  readonly width?: number;
  /** Whether to give every table and column, and the verdict on each job. */
  readonly details?: boolean;
}

/** The marks that a cell may have, and what each means in a few words. */
const MARKS: readonly (readonly [pattern: RegExp, meaning: string])[] = [
  [/ †$/, "† uncalibrated"],
  [/ ‡$/, "‡ extrapolated"],
  [/^\*\d/, "* not settled"],
  [/^~\d/, "~ too few samples"],
  [/^(meets|misses)\?$/, "? in doubt"],
  [/^>\d/, "> still stalled at the end"],
];

/** The column for the evidence may not fit, so a row's label carries it too. */
const labelOf = (row: ModelledRow): string =>
  row.evidence === "extrapolated" ? `${row.label} ‡` : markedLabel(row);

function legendOf({ blocks, sharedCells }: Table): string[] {
  const cells = blocks.flat().flatMap((row) => row.slice(sharedCells));
  const used = MARKS.filter(([pattern]) => cells.some((cell) => pattern.test(cell)));
  return used.length > 0 ? [`${used.map(([, meaning]) => meaning).join(", ")}.`] : [];
}

/** What the verdicts would have told a reader who does not ask for them. */
function alertsOf({ results }: ModelledComparison): string[] {
  const jobs = contestsByJob(results);
  return jobs.flatMap((contests) =>
    [...alertsOn(contests), ...dropsOn(contests)].map((alert) =>
      jobs.length > 1 ? `${contests[0]!.job}: ${alert}` : alert,
    ),
  );
}

const verdictLines = (
  { subject, sentences }: Summary["verdicts"][number],
  width: number,
): string[] => [
  ...wrapped(`${subject}:`, width),
  ...sentences.flatMap((text) => wrapped(text, width - 2, "  ").map((line) => `  ${line}`)),
];

export function formatComparison(comparison: Comparison, options: TextOptions = {}): string {
  const { details = false } = options;
  const width = Math.max(options.width ?? USUAL_WIDTH, LEAST_WIDTH);
  const prose = (texts: readonly string[], indent = ""): string[] =>
    texts.flatMap((text) => wrapped(text, width, indent));
  const { sentences, confidence } = recommendationOf(comparison);
  const summary = summaryOf(comparison);
  const modelled = comparison.mode === "modelled" ? comparison : undefined;
  const main = modelled
    ? modelledTable(contestsByJob(modelled.results).flat(), modelled.budgetUs, labelOf)
    : summary.tables[0]!;
  const titleOf = (job: string): string => jobLine(comparison, job);
  const key = [...legendOf(main), ...(details || !modelled ? [] : ["--details shows more."])].join(
    " ",
  );
  const top = [
    prose([sentences.join(" "), confidenceText(confidence)]),
    [
      ...prose([summary.heading]),
      ...(main.blocks.length > 0 ? fittedTable(main, { width, isComplete: details, titleOf }) : []),
      ...prose(modelled && !details ? busyCoreNote(modelled.results) : []),
      ...prose(key ? [key] : []),
    ],
  ];
  const rest = details
    ? [
        ...[...summary.tables.slice(1), ...summary.details].map((table) =>
          fittedTable(table, { width, isComplete: true, titleOf: (job) => job }),
        ),
        prose(summary.footnotes, "  "),
        ...summary.verdicts.map((verdict) => verdictLines(verdict, width)),
        prose(summary.caveats, "  "),
      ]
    : [prose([...(modelled ? alertsOf(modelled) : []), ...summary.caveats], "  ")];
  const paragraphs = [...top, ...rest].filter((lines) => lines.length > 0);
  return `${paragraphs.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
