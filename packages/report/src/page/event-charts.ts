/** What a scenario's events did: the timeline, and beside it the longest wait. */

import { greatestOf } from "../comparison/lists.js";
import { secondsCell, secondsText } from "../comparison/units.js";
import { percent } from "../comparison/words.js";
import { barChart, lengthOf } from "./bar-chart.js";
import type { Markup } from "./markup.js";
import { barRowsOf, barsIn, headingOf, type Panel, type ChartContext } from "./panel.js";
import { linearScale } from "./scale.js";
import { hasTimeline, STRIP_HEIGHT, timelineCharts } from "./timeline-chart.js";

function stallCharts(context: ChartContext, panels: readonly Panel[]): Markup[] {
  const rows = panels.map((panel) =>
    barRowsOf(context, panel, ({ stages = [] }, colour) => {
      const [start, ...events] = stages;
      const last = events.at(-1);
      if (!start || !last) return "saw no event";
      const value = greatestOf(events.map(({ stallSeconds }) => stallSeconds));
      const kept = start.iops > 0 ? percent(last.iops / start.iops) : "";
      const hasErrors = events.some(({ errors }) => errors > 0);
      const waits = events.map(
        ({ event, stallSeconds }) => `${secondsText(stallSeconds)} after ${event}`,
      );
      // An I/O that is still waiting at the end has waited at least this long.
      const isOpen = last.recoverySeconds === null && !hasErrors;
      return {
        segments: [{ value, colour }],
        cells: [
          (isOpen ? ">" : "") + secondsCell(value),
          hasErrors ? "I/Os fail" : (last.steady || last.iops === 0 ? "" : "*") + kept,
        ],
        tip: waits.join(", ") + (last.steady ? "" : "; the last stage is not steady"),
      };
    }),
  );
  const scale = linearScale(barsIn(rows.flat()).map(lengthOf), secondsText);
  const note = "Lower is better. IOPS left are those after the last event.";
  return panels.map(({ point }, index) =>
    barChart({
      ...headingOf(context, "Longest wait of an I/O", point, note),
      rows: rows[index]!,
      scale,
      columns: ["wait", "IOPS left"],
      room: STRIP_HEIGHT * panels[index]!.rows.filter(hasTimeline).length,
    }),
  );
}

export function eventCharts(context: ChartContext, panels: readonly Panel[]): Markup[][] {
  const drilled = panels.filter(({ rows }) => rows.some(hasTimeline));
  return [timelineCharts(context, drilled), stallCharts(context, drilled)];
}
