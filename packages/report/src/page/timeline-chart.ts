/** IOPS through a scenario's events. Each candidate has a strip, as their lines would hide each other. */

import * as Plot from "@observablehq/plot";
import type { Stage } from "@nvmeof/experiment";
import { greatestOf } from "../comparison/lists.js";
import { secondsText } from "../comparison/units.js";
import { compact, number } from "../comparison/words.js";
import { figureOf, lineKey, signKey, standingKeys } from "./figure.js";
import { shortened } from "./fit-text.js";
import type { Markup } from "./markup.js";
import type { Row } from "./metrics.js";
import { headingOf, type Panel, rowsIn, type ChartContext } from "./panel.js";
import { drawn, GRID, HOVER, LIMIT_COLOUR, MUTED, PAPER, WIDTH } from "./plot.js";
import { axisOf, linearScale, type Scale } from "./scale.js";
import { standingOf, styleOf } from "./standing.js";

/**
 * The model runs a settled state for milliseconds and a stall for seconds. So that the former can be
 * seen, it is extended on each side by this share of the whole.
 */
const MARGIN = 0.14;
/** Two things that are nearer than this share of the axis cannot be told apart, or pointed at. */
const NEAR = 0.04;
export const STRIP_HEIGHT = 68;
const TAG = { fill: LIMIT_COLOUR, stroke: PAPER, strokeWidth: 2.5, fontSize: 11, fontWeight: 700 };
const EXTENDED = { strokeWidth: 1.4, strokeDasharray: "1 3", strokeLinecap: "round" };

/** A stretch of time at one rate. Times count from the first event. */
interface Span {
  readonly from: number;
  readonly to: number;
  readonly iops: number;
}

export const hasTimeline = ({ timeline, stages = [] }: Row): boolean =>
  !!timeline?.length && stages.length > 1;

const timeOf = ({ stages }: Row, seconds: number): number => seconds - stages![1]!.seconds;

/** Up to `until`, where the chart ends. */
function spansOf(row: Row, until = Infinity): Span[] {
  const moments = row.timeline!;
  const [before, last] = [moments.at(-2) ?? moments[0]!, moments.at(-1)!];
  const end = 2 * last.seconds - before.seconds;
  const changes = moments.filter(({ iops }, index) => iops !== moments[index - 1]?.iops);
  return changes.map(({ seconds, iops }, index) => ({
    from: timeOf(row, seconds),
    to: Math.min(timeOf(row, changes[index + 1]?.seconds ?? end), until),
    iops,
  }));
}

/** An outage that never ends may be simulated for minutes, and would squeeze the events before it. */
function lastChangeOf(row: Row): number {
  const { from, to, iops } = spansOf(row).at(-1)!;
  const events = row.stages!.slice(1);
  return iops === 0 && events.length > 1 ? Math.max(from, timeOf(row, events.at(-1)!.seconds)) : to;
}

/** The settled states before and after the simulated time. */
function extensionsOf(row: Row, [start, end]: Scale["domain"]): Span[] {
  const [spans, first, last] = [spansOf(row, end), row.stages![0]!, row.stages!.at(-1)!];
  return [
    first.steady && { from: start, to: spans[0]!.from, iops: first.iops },
    last.steady && row.endedBy !== "job" && { from: spans.at(-1)!.to, to: end, iops: last.iops },
  ].filter((span) => span !== false);
}

const cornersOf = (
  spans: readonly Span[],
  label: string,
  { domain: [, top] }: Scale,
): { label: string; x: number; y: number }[] =>
  spans.flatMap(({ from, to, iops }) =>
    [from, to].map((x) => ({ label, x, y: Math.min(iops, top) })),
  );

function stageText({ event, stallSeconds, errors, iops }: Stage): string {
  if (event === "start") return `before the first event, ${compact(iops)} IOPS.`;
  const outcome = errors > 0 ? `${number(errors)} I/Os fail` : `${compact(iops)} IOPS`;
  return `${event}. I/O waits for up to ${secondsText(stallSeconds)}; then ${outcome}.`;
}

function stripOf(row: Row, colour: string, x: Scale, y: Scale): Plot.Markish[] {
  const { label, stages = [] } = row;
  const [start, end] = x.domain;
  const near = NEAR * (end - start);
  const { fillOpacity, strokeDasharray } = styleOf(standingOf(row));
  const at = { x: "x", y: "y", fy: "label" };
  const area = {
    x: "x",
    y1: 0,
    y2: "y",
    fy: "label",
    fill: colour,
    fillOpacity: 0.7 * fillOpacity,
  };
  const spans = spansOf(row, end);
  const periods = stages.map((stage, place) => ({
    label,
    from: place === 0 ? start : timeOf(row, stage.seconds),
    to: place + 1 < stages.length ? timeOf(row, stages[place + 1]!.seconds) : end,
    tip: `${label}: ${stageText(stage)}`,
  }));
  const events = periods.slice(1);
  // Events that come close together share a tag, such as "1, 2".
  const tags = events.flatMap((event, index) => {
    if (index > 0 && event.from - events[index - 1]!.from < near) return [];
    const next = events.findIndex(
      (each, i) => i > index && each.from - events[i - 1]!.from >= near,
    );
    const last = next < 0 ? events.length : next;
    return { ...event, text: last > index + 1 ? `${index + 1}-${last}` : String(last) };
  });
  const windows = spans
    .filter(({ from, to }) => to - from >= near / 4)
    .map((span) => ({
      ...span,
      label,
      tip: `${periods.findLast(({ from }) => from <= span.from)!.tip} From ${secondsText(span.from)} to ${secondsText(span.to)}: ${compact(span.iops)} IOPS.`,
    }));
  return [
    extensionsOf(row, x.domain).map((span) => [
      Plot.areaY(cornersOf([span], label, y), area),
      Plot.line(cornersOf([span], label, y), { ...at, stroke: colour, ...EXTENDED }),
    ]),
    Plot.areaY(cornersOf(spans, label, y), area),
    Plot.line(cornersOf(spans, label, y), {
      ...at,
      stroke: colour,
      strokeWidth: 1.6,
      strokeDasharray,
    }),
    Plot.ruleX(events, { x: "from", fy: "label", stroke: LIMIT_COLOUR, strokeWidth: 1.2 }),
    Plot.text(tags, {
      x: "from",
      fy: "label",
      text: "text",
      frameAnchor: "top",
      textAnchor: "start",
      dx: 4,
      dy: 1,
      ...TAG,
    }),
    Plot.rect([...periods, ...windows], {
      x1: "from",
      x2: "to",
      fy: "label",
      title: "tip",
      ...HOVER,
    }),
  ];
}

function timelineChart(context: ChartContext, panel: Panel, x: Scale, y: Scale): Markup {
  const among = (rows: readonly Row[]): { row: Row; colour: string }[] =>
    context.candidates.flatMap(({ label, colour }) =>
      rows.filter((row) => row.label === label && hasTimeline(row)).map((row) => ({ row, colour })),
    );
  const strips = among(panel.rows);
  const labels = strips.map(({ row }) => row.label);
  const pinned = among(panel.pinned).filter(({ row }) => labels.includes(row.label));
  const plot = drawn({
    height: 44 + strips.length * STRIP_HEIGHT,
    ...{ marginTop: 26, marginBottom: 40, marginLeft: 42, marginRight: 8 },
    x: { domain: x.domain },
    y: { domain: y.domain },
    fy: { domain: labels, axis: null, paddingInner: 22 / STRIP_HEIGHT, paddingOuter: 0 },
    marks: [
      Plot.ruleY(y.ticks, GRID),
      Plot.axisY(axisOf(y)),
      Plot.axisX(axisOf(x)),
      Plot.text(labels, {
        fy: (label: string) => label,
        text: (label: string) => shortened(label, WIDTH - 50),
        frameAnchor: "top-left",
        dy: -15,
      }),
      Plot.text(labels.slice(-1), {
        fy: (label: string) => label,
        text: () => "time since the first event",
        frameAnchor: "bottom",
        dy: 35,
        fontSize: 11,
        ...MUTED,
      }),
      pinned.map(({ row, colour }) =>
        Plot.line(cornersOf(spansOf(row, x.domain[1]), row.label, y), {
          x: "x",
          y: "y",
          fy: "label",
          stroke: colour,
          opacity: styleOf("pinned").opacity,
        }),
      ),
      strips.map(({ row, colour }) => stripOf(row, colour, x, y)),
    ],
  });
  const [fullest] = strips.map(({ row }) => row.stages!).sort((a, b) => b.length - a.length);
  const isCut = strips.some(({ row }) => row.timeline!.some(({ iops }) => iops > y.domain[1]));
  const isExtended = strips.some(({ row }) => extensionsOf(row, x.domain).length > 0);
  const standings = [
    ...strips.map(({ row }) => standingOf(row)),
    ...pinned.map(() => "pinned" as const),
  ];
  return figureOf(
    headingOf(
      context,
      "IOPS through the events",
      panel.point,
      `Higher is better.${isCut ? " Brief bursts are cut off at the top." : ""}`,
    ),
    plot,
    [
      [
        ...fullest!.slice(1).map(({ event }, index) => signKey(event, String(index + 1), TAG)),
        ...(isExtended ? [lineKey("settled rate, extended", EXTENDED)] : []),
      ],
      standingKeys(standings.map((standing) => ({ standing }))),
    ],
  );
}

export function timelineCharts(context: ChartContext, panels: readonly Panel[]): Markup[] {
  const rows = rowsIn(panels).filter(hasTimeline);
  const spans = rows.flatMap((row) => spansOf(row));
  const before = greatestOf(spans.map(({ from }) => -from));
  const after = greatestOf(rows.map(lastChangeOf));
  const margin = MARGIN * (before + after);
  const x: Scale = {
    ...linearScale([after + margin], secondsText, 4),
    domain: [-before - margin, after + margin],
  };
  // When a stall ends, what was held up completes at once. That burst would flatten all the rest.
  const lasting = spans.filter(({ from, to }) => to - from >= (NEAR / 4) * (before + after));
  const stages = rows.flatMap((row) => row.stages!).filter(({ errors }) => errors === 0);
  const rates = [...lasting, ...stages].map(({ iops }) => iops);
  const y = linearScale([1.15 * greatestOf(rates)], compact, 2);
  const ends = { ...y, ticks: [0, y.ticks.at(-1)!] };
  return panels
    .filter(({ rows }) => rows.some(hasTimeline))
    .map((panel) => timelineChart(context, panel, x, ends));
}
