/** How much load each candidate carries within a latency budget. */

import type { ModelledRow } from "@nvmeof/experiment";
import { figuresIn, isOpenEnded, isUnjudged } from "../comparison/budget-verdict.js";
import { isModelled } from "../comparison/contests.js";
import { timeText } from "../comparison/units.js";
import { compact, type Figure, FIGURE_NAMES } from "../comparison/words.js";
import { barChart, lengthOf } from "./bar-chart.js";
import { type Line, lineChart, type Point } from "./line-chart.js";
import type { Markup } from "./markup.js";
import { limitOf, type Row } from "./metrics.js";
import { barRowsOf, barsIn, headingOf, type Panel, rowsIn, type Setting } from "./panel.js";
import { fittingScale, linearScale } from "./scale.js";
import { standingOf } from "./standing.js";

type Load = NonNullable<ModelledRow["loads"]>[number];

const loadText = ({ iodepth, paced }: Load): string =>
  `depth ${iodepth}${paced ? ", rate-limited" : ""}`;

function headroomCharts(setting: Setting, panels: readonly Panel[]): Markup[] {
  const rows = panels.map((panel) =>
    barRowsOf(setting, panel, (row, colour) => {
      if (!isModelled(row) || !row.budget) return "no budget";
      if (isUnjudged(row)) return "cannot be judged";
      const [value, isOpen] = [row.budget.maxIops, isOpenEnded(row, setting.budget)];
      if (value === 0) return isOpen ? "cannot be judged" : "misses it at every load";
      const best = row.loads?.findLast(({ met }) => met);
      return {
        segments: [{ value, colour }],
        cells: [(isOpen ? "≥" : "") + compact(value), row.budget.met ? "meets" : "misses"],
        tip: `${isOpen ? "at least " : ""}${compact(value)} IOPS${best ? ` at ${loadText(best)}` : ""}`,
      };
    }),
  );
  const bars = barsIn(rows.flat());
  if (bars.length === 0) return [];
  const scale = linearScale(bars.map(lengthOf), compact);
  return panels.map(({ point }, index) =>
    barChart({
      ...headingOf(setting, "Most IOPS within the budget", point, "Higher is better."),
      rows: rows[index]!,
      scale,
      columns: ["IOPS", "as given"],
    }),
  );
}

function curveOf(row: Row, figure: Figure, isPinned: boolean): Point[] {
  // By the I/Os in flight, since a full system gives no more IOPS for more load, and may give fewer.
  const inFlight = ({ iops, latencyUs }: Load): number => iops * latencyUs.mean;
  const loads = (row.loads ?? []).filter(({ iops }) => iops > 0);
  return loads
    .sort((a, b) => inFlight(a) - inFlight(b))
    .map((load) => {
      const us = Math.max(load.latencyUs[figure], load.commitLatencyUs?.[figure] ?? 0);
      const outcome = load.unjudged
        ? "cannot be judged"
        : load.met
          ? "meets the budget"
          : "misses the budget";
      return {
        x: load.iops,
        y: us,
        standing: isPinned ? "pinned" : load.unjudged ? "unsettled" : standingOf(row),
        tip: `${row.label}${isPinned ? " (pinned)" : ""} at ${loadText(load)}: ${compact(load.iops)} IOPS, ${FIGURE_NAMES[figure]} ${timeText(us)}; ${outcome}.`,
      };
    });
}

function loadCharts(setting: Setting, panels: readonly Panel[], figure: Figure): Markup[] {
  const lines = panels.map(({ rows, pinned }) =>
    [pinned, rows].flatMap((among) =>
      setting.candidates.flatMap((candidate): Line[] =>
        among
          .filter(({ label }) => label === candidate.label)
          .map((row) => ({ candidate, points: curveOf(row, figure, among === pinned) })),
      ),
    ),
  );
  const points = lines.flat().flatMap((line) => line.points);
  const limit = limitOf(setting.budget, figure)!;
  const x = linearScale(
    points.map((point) => point.x),
    compact,
    5,
  );
  const y = fittingScale([...points.map((point) => point.y), limit.value], timeText);
  const hasCommits = rowsIn(panels).some(({ commitLatencyUs }) => commitLatencyUs);
  const title = `${FIGURE_NAMES[figure]} ${hasCommits ? "commit " : ""}latency as the load rises`;
  return panels.flatMap(({ point }, index) => {
    // A curve of one point says nothing that the bars do not.
    if (!lines[index]!.some((line) => line.points.length > 1)) return [];
    const heading = headingOf(setting, title, point, "Each point is a load that was tried.");
    return lineChart({ ...heading, lines: lines[index]!, x, xName: "IOPS", y, limit });
  });
}

export function budgetCharts(setting: Setting, panels: readonly Panel[]): Markup[][] {
  return [
    headroomCharts(setting, panels),
    ...figuresIn(setting.budget).map((figure) => loadCharts(setting, panels, figure)),
  ];
}
