/** Where an I/O's time goes, and the CPU that it takes, as stacked bars. */

import { greatestOf } from "../comparison/lists.js";
import { isBulk } from "../comparison/measures.js";
import { timeText } from "../comparison/units.js";
import { number } from "../comparison/words.js";
import { barChart, CLEARANCE, lengthOf } from "./bar-chart.js";
import type { Markup } from "./markup.js";
import type { Row } from "./metrics.js";
import {
  barRowsOf,
  barsIn,
  headingOf,
  type Panel,
  rowsIn,
  type ChartContext,
  withoutFarSlowest,
} from "./panel.js";
import { linearScale, type Spelling } from "./scale.js";

/** This share of the longest bar is a few pixels. */
const SLIGHT = 0.06;

const PARTS = {
  host: { name: "host", colour: "#4a68b0" },
  network: { name: "network", colour: "#dd9a1c" },
  target: { name: "target", colour: "#2f9e9a" },
  ssd: { name: "drive", colour: "#929ba7" },
};
type Part = keyof typeof PARTS;

interface Cost {
  readonly title: string;
  readonly note: string;
  readonly column: string;
  readonly spelling: Spelling;
  partsOf(row: Row): Partial<Record<Part, number>> | undefined;
}

const TIME: Cost = {
  title: "Where the time goes",
  note: "Mean, with queueing.",
  column: "total",
  spelling: timeText,
  partsOf: ({ breakdownUs }) => breakdownUs,
};

/** In cores, which can be bought, and which nobody will take for the latency beside them. */
function cpuCost(rows: readonly Row[]): Cost {
  const inBytes = isBulk(rows);
  return {
    title: "CPU cost",
    note: `Busy cores for each ${inBytes ? "GB/s" : "100,000 IOPS"}.`,
    column: "cores",
    spelling: (cores) => number(cores, cores < 10 ? 2 : 0),
    partsOf({ cpuUsPerIo, iops, bytesPerSecond }) {
      const millionsOfIos = (inBytes ? (1e9 * iops) / (bytesPerSecond || Infinity) : 100_000) / 1e6;
      return (
        cpuUsPerIo && {
          host: cpuUsPerIo.host * millionsOfIos,
          target: cpuUsPerIo.target * millionsOfIos,
        }
      );
    },
  };
}

/** Not if its bars are too short to read on the shared scale, or repeat those of the first chart. */
function isWorthDrawing(lengths: readonly (readonly number[])[], index: number): boolean {
  const longest = greatestOf(lengths.flat());
  const [first, own] = [lengths[0]!, lengths[index]!];
  const isAlike = (length: number, bar: number): boolean =>
    Math.abs(length - (first[bar] ?? 0)) < SLIGHT * longest;
  return greatestOf(own) >= SLIGHT * longest && (index === 0 || !own.every(isAlike));
}

function stackCharts(context: ChartContext, panels: readonly Panel[], cost: Cost): Markup[] {
  const { title, note, column, spelling } = cost;
  const shown = (Object.keys(PARTS) as Part[]).filter((part) =>
    rowsIn(panels).some((row) => row.ios > 0 && cost.partsOf(row)?.[part]),
  );
  if (shown.length === 0) return [];
  const rows = panels.map((panel) =>
    barRowsOf(context, panel, (row) => {
      const segments = shown.map((part) => ({
        ...PARTS[part],
        value: cost.partsOf(row)?.[part] ?? 0,
      }));
      const total = spelling(lengthOf({ segments }));
      const parts = segments.map(({ name, value }) => `${name} ${spelling(value)}`);
      return { segments, cells: [total], tip: `${parts.join(", ")}; ${column} ${total}` };
    }),
  );
  const all = rowsIn(panels);
  const near = cost === TIME ? withoutFarSlowest(all) : all;
  const fitted = rows.flat().filter(({ label }) => near.some((row) => row.label === label));
  const scale = linearScale(
    barsIn(fitted).map((bar) => lengthOf(bar) * (near === all ? 1 : CLEARANCE)),
    (value) => spelling(value).replace(/\.00$|(?<=\.\d)0$/, ""),
    4,
  );
  const parts = shown.map((part) => PARTS[part]);
  const lengths = rows.map((own) => barsIn(own).map(lengthOf));
  return panels.flatMap(({ point }, index) => {
    if (!isWorthDrawing(lengths, index)) return [];
    const heading = headingOf(context, title, point, note);
    return barChart({ ...heading, rows: rows[index]!, scale, columns: [column], parts });
  });
}

export const costCharts = (context: ChartContext, panels: readonly Panel[]): Markup[][] =>
  [TIME, cpuCost(rowsIn(panels))].map((cost) => stackCharts(context, panels, cost));
