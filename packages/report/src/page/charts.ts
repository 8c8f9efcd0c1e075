import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { fittingAxis, linearAxis, logAxis, namedAxis } from "./axis.js";
import { type Budget, figuresIn } from "../comparison/budget-verdict.js";
import { LEGS } from "../comparison/causes.js";
import { type Contest, isModelled, isUncalibrated, markedLabel } from "../comparison/contests.js";
import { type Markup, tag } from "./markup.js";
import {
  type Limit,
  type Line,
  linePlot,
  type Look,
  marker,
  rowPlot,
  type Scale,
} from "./plots.js";
import { type Figure, FIGURE_NAMES, microseconds, number, pointText } from "../comparison/words.js";

/** Okabe and Ito's, which the colour-blind can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const BASELINE_COLOUR = "#7b8591";
const LEG_COLOURS = { host: "#27476e", network: "#e69f00", target: "#5fa8d3", ssd: "#c5ccd4" };
const TAIL_COLOURS = { p50: "#9db4cc", p99: "#27476e", p999: "#d55e00" };

type AnyContest = Contest<ComparisonRow>;
type Key = readonly [name: string, look: Look];

/** What all the charts of a page share. */
export interface Style {
  /** By label. */
  readonly keys: ReadonlyMap<string, Key>;
  /** The figure of latency to draw, and its budget. */
  readonly figure: Figure;
  readonly limit: Limit | undefined;
}

export function styleFor(results: readonly ComparisonRow[], budget: Budget = {}): Style {
  const candidates = groupedBy(results, ({ label }) => label).map(([row]) => row);
  const baseline = candidates.find(({ transport }) => transport === "pcie");
  const others = candidates.filter((row) => row !== baseline);
  const keyOf = (row: ComparisonRow, shape: number): [string, Key] => {
    const colour = COLOURS[others.indexOf(row) % COLOURS.length] ?? BASELINE_COLOUR;
    return [row.label, [markedLabel(row), { colour, shape, isDashed: isUncalibrated(row) }]];
  };
  const figure = figuresIn(budget).at(-1) ?? "p99";
  const value = budget[figure];
  return {
    keys: new Map(candidates.map(keyOf)),
    figure,
    limit: value === undefined ? undefined : { value, text: `${FIGURE_NAMES[figure]} budget` },
  };
}

function chart(title: string, plot: Markup, keys: Iterable<Key>): Markup {
  const swatch = (look: Look): Markup => tag("svg", { viewBox: "-7 -7 14 14" }, marker(look, 0, 0));
  const legend = [...keys].map(([name, look]) => tag("li", {}, swatch(look), name));
  return tag(
    "figure",
    {},
    tag("figcaption", {}, title),
    tag("ul", { class: "legend" }, legend),
    plot,
  );
}

const titled = (title: string, point: ComparisonRow["point"]): string =>
  pointText(point) === "" ? title : `${title}, at ${pointText(point)}`;

const completed = <Row extends ComparisonRow>(rows: readonly Row[]): Row[] =>
  rows.filter(({ ios }) => ios > 0);

function linesOf(
  rows: readonly ComparisonRow[],
  { keys }: Style,
  pointOf: (row: ComparisonRow) => Line["points"][number],
): Line[] {
  return groupedBy(rows, ({ label }) => label).map((own) => ({
    look: keys.get(own[0].label)![1],
    points: own.map(pointOf),
  }));
}

function scaleFor(name: string, lines: readonly Line[], side: "x" | "y", limit?: Limit): Scale {
  const values = lines.flatMap(({ points }) => points.map((point) => point[side]));
  return { name, axis: fittingAxis(limit ? [...values, limit.value] : values) };
}

const latencyName = ({ figure }: Style): string => `${FIGURE_NAMES[figure]} latency, us`;

/** A line for each candidate: through the points of a sweep, or the loads that a budget tried. */
export function loadChart(contests: readonly AnyContest[], style: Style, held = {}): Markup {
  const rows = completed(contests.flatMap((contest) => contest.rows));
  const byLoad = rows
    .flatMap((row) =>
      ((contests.length === 1 && isModelled(row) && row.loads) || [row]).map((load) => ({
        ...row,
        ...load,
      })),
    )
    .sort((a, b) => a.iops * a.latencyUs.mean - b.iops * b.latencyUs.mean);
  const lines = linesOf(byLoad, style, ({ label, point, iops, latencyUs }) => {
    const us = latencyUs[style.figure];
    return {
      x: iops,
      y: us,
      tip: `${titled(label, point)}: ${number(iops)} IOPS, ${microseconds(us)}`,
    };
  });
  const y = scaleFor(latencyName(style), lines, "y", style.limit);
  const plot = linePlot(lines, scaleFor("IOPS", lines, "x"), y, style.limit);
  return chart(titled("Latency against throughput", held), plot, style.keys.values());
}

/** IOPS and latency against `key`. The contests differ in nothing else. */
export function sweepCharts(contests: readonly AnyContest[], key: string, style: Style): Markup[] {
  const values = contests.map(({ point }) => String(point[key]));
  const x = { name: key, axis: namedAxis(values) };
  const rows = contests.flatMap((contest) => contest.rows);
  const held = Object.fromEntries(
    Object.entries(contests[0]!.point).filter(([name]) => name !== key),
  );
  const draw = (
    name: string,
    among: readonly ComparisonRow[],
    of: (row: ComparisonRow) => number,
    limit?: Limit,
  ): Markup => {
    const lines = linesOf(among, style, (row) => {
      const tip = `${titled(row.label, row.point)}: ${number(of(row))}`;
      return { x: values.indexOf(String(row.point[key])), y: of(row), tip };
    });
    const plot = linePlot(lines, x, scaleFor(name, lines, "y", limit), limit);
    return chart(titled(`${name.split(",")[0]!} by ${key}`, held), plot, style.keys.values());
  };
  return [
    draw("IOPS", rows, ({ iops }) => iops),
    draw(latencyName(style), completed(rows), (row) => row.latencyUs[style.figure], style.limit),
  ];
}

/** IOPS through the scenario's events, each of which has a marker. Undefined if there were none. */
export function timelineChart({ rows, point }: Contest, { keys }: Style): Markup | undefined {
  const drilled = rows.filter(({ timeline }) => timeline?.length);
  const lines = drilled.map(({ label, timeline = [], stages = [] }): Line => {
    const points = timeline.flatMap(({ seconds, iops }, index) => {
      const endSeconds = timeline[index + 1]?.seconds ?? seconds;
      const event = stages.find((stage) => stage.seconds === seconds)?.event;
      return [
        { x: seconds, y: iops, tip: event && `${label}: ${event}` },
        { x: endSeconds, y: iops },
      ];
    });
    return { look: keys.get(label)![1], points };
  });
  if (lines.length === 0) return undefined;
  const scale = (name: string, side: "x" | "y"): Scale => ({
    name,
    axis: linearAxis(lines.flatMap(({ points }) => points.map((each) => each[side]))),
  });
  const plot = linePlot(lines, scale("seconds", "x"), scale("IOPS", "y"));
  return chart(
    titled("Through the events", point),
    plot,
    drilled.map(({ label }) => keys.get(label)!),
  );
}

export function tailChart(contest: AnyContest, { limit }: Style): Markup {
  const figures = Object.keys(TAIL_COLOURS) as (keyof typeof TAIL_COLOURS)[];
  const keys = figures.map((name, shape): Key => [
    FIGURE_NAMES[name] + (name === "p999" ? " (the figure at the right)" : ""),
    { colour: TAIL_COLOURS[name], shape },
  ]);
  const rows = completed(contest.rows).map((row) => ({
    label: markedLabel(row),
    total: `${isModelled(row) && row.tooFewSamples.includes("p999") ? "~" : ""}${number(row.latencyUs.p999)}`,
    parts: figures.map((name, index) => {
      const value = row.latencyUs[name];
      return { value, look: keys[index]![1], tip: `${FIGURE_NAMES[name]}: ${microseconds(value)}` };
    }),
  }));
  const values = [...rows.flatMap(({ parts }) => parts), ...(limit ? [limit] : [])];
  const x = { name: "latency, us", axis: logAxis(values.map(({ value }) => value)) };
  return chart(titled("The tail", contest.point), rowPlot(rows, x, limit), keys);
}

function stackChart<Leg extends keyof typeof LEG_COLOURS>(
  contest: Contest,
  [title, name]: [string, string],
  legs: readonly Leg[],
  partsOf: (row: ModelledRow) => Readonly<Record<Leg, number>>,
): Markup {
  const keys = legs.map((leg): Key => [leg, { colour: LEG_COLOURS[leg], shape: 1 }]);
  const rows = completed(contest.rows).map((row) => {
    const parts = legs.map((leg, index) => {
      const value = partsOf(row)[leg];
      return { value, look: keys[index]![1], tip: `${leg}: ${microseconds(value)}` };
    });
    const sum = parts.reduce((total, { value }) => total + value, 0);
    return { label: markedLabel(row), sum, total: number(sum, sum < 1000 ? 1 : 0), parts };
  });
  const x = { name, axis: linearAxis(rows.map(({ sum }) => sum)) };
  return chart(titled(title, contest.point), rowPlot(rows, x), keys);
}

export const timeChart = (contest: Contest): Markup =>
  stackChart(contest, ["Where the time goes", "mean latency, us"], LEGS, (row) => row.breakdownUs);

export const cpuChart = (contest: Contest): Markup =>
  stackChart(
    contest,
    ["CPU cost", "us of CPU for each I/O"],
    ["host", "target"],
    (row) => row.cpuUsPerIo,
  );
