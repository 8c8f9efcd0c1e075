/** Latency against IOPS, as the load rises. */

import { timeText } from "../comparison/units.js";
import { compact } from "../comparison/words.js";
import type { Heading } from "./figure.js";
import { type Line, lineChart } from "./line-chart.js";
import type { Markup } from "./markup.js";
import { fittingScale, type Limit, linearScale } from "./scale.js";

export function loadCharts(
  curves: readonly (Heading & { readonly lines: readonly Line[] })[],
  limit: Limit | undefined,
): Markup[] {
  // A curve of one point says nothing that the bars do not.
  const shown = curves.filter(({ lines }) => lines.some(({ points }) => points.length > 1));
  const points = shown.flatMap(({ lines }) => lines.flatMap((line) => line.points));
  const x = linearScale(
    points.map((point) => point.x),
    compact,
    5,
  );
  const y = fittingScale(
    [...points.map((point) => point.y), ...(limit ? [limit.value] : [])],
    timeText,
  );
  return shown.map((curve) => lineChart({ ...curve, x, xName: "IOPS", y, limit }));
}
