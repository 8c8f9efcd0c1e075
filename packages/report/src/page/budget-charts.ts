/** How much load each candidate carries within a latency budget. */

import type { ModelledRow } from "@nvmeof/experiment";
import { type Budget, budgetVerdictOn, figuresIn } from "../comparison/budget-verdict.js";
import { isModelled } from "../comparison/contests.js";
import { timeText } from "../comparison/units.js";
import { compact, compactCell, type Figure, FIGURE_NAMES } from "../comparison/words.js";
import { type Bar, barChart, CLEARANCE } from "./bar-chart.js";
import { LINES_HEIGHT, type Point } from "./line-chart.js";
import { loadCharts } from "./load-charts.js";
import type { Markup } from "./markup.js";
import { limitOf, type Row } from "./metrics.js";
import {
  barRowsOf,
  barsIn,
  headingOf,
  linesOf,
  type Panel,
  rowsIn,
  type ChartContext,
  withoutFarLocal,
} from "./panel.js";
import { linearScale } from "./scale.js";
import { standingOf } from "./standing.js";

type Load = NonNullable<ModelledRow["loads"]>[number];

const loadText = ({ iodepth, paced }: Load): string =>
  `depth ${iodepth}${paced ? ", rate-limited" : ""}`;

function headroomOf(
  row: ModelledRow,
  colour: string,
  budget: Budget,
  isPinned: boolean,
): Omit<Bar, "standing"> | string {
  const {
    judgements: [asGiven],
    unable,
    openEnded,
  } = budgetVerdictOn({ ...row, rows: [row], local: undefined }, budget);
  const [value, isOpen] = [row.budget?.maxIops ?? 0, openEnded.length > 0];
  if (!asGiven || (value === 0 && isOpen)) return "cannot be judged";
  if (value === 0)
    return unable[0]?.obstacle ? "too close to call at any load" : "misses it at every load";
  const outcome = `${asGiven.isMet ? "meets" : "misses"}${asGiven.obstacle ? "?" : ""}`;
  const best = row.loads?.findLast(({ met }) => met);
  return {
    segments: [{ value, colour }],
    // A pinned row may have had another budget.
    cells: [(isOpen ? "≥" : "") + compactCell(value), isPinned ? "" : outcome],
    tip: `${isOpen ? "at least " : ""}${compact(value)} IOPS${best ? ` at ${loadText(best)}` : ""}`,
  };
}

function headroomCharts(context: ChartContext, panels: readonly Panel[]): Markup[] {
  const rows = panels.map((panel) =>
    barRowsOf(context, panel, (row, colour) =>
      isModelled(row) && row.budget
        ? headroomOf(row, colour, context.budget, panel.pinned.includes(row))
        : "no budget",
    ),
  );
  if (barsIn(rows.flat()).length === 0) return [];
  const mostOf = ({ budget }: Row): number => budget?.maxIops ?? 0;
  const all = rowsIn(panels);
  const scaled = withoutFarLocal(all, mostOf);
  const scale = linearScale(
    scaled.map((row) => mostOf(row) * (scaled === all ? 1 : CLEARANCE)),
    compact,
  );
  return panels.map(({ point }, index) =>
    barChart({
      ...headingOf(
        context,
        "Most IOPS within the budget",
        point,
        "“As given” is how the job fares at its own load.",
      ),
      rows: rows[index]!,
      scale,
      columns: ["IOPS", "as given"],
      room: panels.length === 1 ? LINES_HEIGHT : 0,
    }),
  );
}

function loadsOf(row: Row, figure: Figure): Point[] {
  // By the I/Os in flight, since a full system gives no more IOPS for more load, and may give fewer.
  const inFlight = ({ iops, latencyUs }: Load): number => iops * latencyUs.mean;
  const loads = (row.loads ?? []).filter(({ iops }) => iops > 0);
  return loads
    .sort((a, b) => inFlight(a) - inFlight(b))
    .map((load) => {
      const us = Math.max(load.latencyUs[figure], load.commitLatencyUs?.[figure] ?? 0);
      const outcome = load.unjudged
        ? "cannot be judged"
        : `${load.met ? "meets" : "misses"} the budget`;
      return {
        x: load.iops,
        y: us,
        standing: load.unjudged ? "unsettled" : standingOf(row),
        tip: `at ${loadText(load)}: ${compact(load.iops)} IOPS, ${FIGURE_NAMES[figure]} ${timeText(us)}; ${outcome}.`,
      };
    });
}

function searchCharts(context: ChartContext, panels: readonly Panel[], figure: Figure): Markup[] {
  const hasCommits = rowsIn(panels).some(({ commitLatencyUs }) => commitLatencyUs);
  const title = `${figure === "mean" ? "Mean" : FIGURE_NAMES[figure]} ${hasCommits ? "commit " : ""}latency as the load rises`;
  const curves = panels.map((panel) => ({
    ...headingOf(context, title, panel.point, "Each point is a load that was tried."),
    lines: linesOf(context, [panel], (row) => loadsOf(row, figure)),
  }));
  return loadCharts(curves, limitOf(context.budget, figure));
}

export function budgetCharts(context: ChartContext, panels: readonly Panel[]): Markup[][] {
  const figures = figuresIn(context.budget);
  if (figures.length === 0) return [];
  return [
    headroomCharts(context, panels),
    ...figures.map((figure) => searchCharts(context, panels, figure)),
  ];
}
