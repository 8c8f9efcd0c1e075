import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow, ModelledComparison } from "@nvmeof/experiment";
import { VERSION } from "@nvmeof/live";
import { groupedBy } from "@nvmeof/wire";
import {
  cpuChart,
  loadChart,
  type Style,
  styleFor,
  sweepCharts,
  tailChart,
  timeChart,
  timelineChart,
} from "./charts.js";
import { type Contest, contestsByJob, isModelled } from "../comparison/contests.js";
import { type Content, type Markup, tag } from "./markup.js";
import { PAGE_STYLE } from "./page-style.js";
import { summaryOf } from "../comparison/summary.js";
import type { Table } from "../comparison/tables.js";
import { pointText } from "../comparison/words.js";

/** A cell with more characters than this may wrap. */
const LONG_CELL = 40;

/** The page runs no script and fetches nothing, and tells the browser to hold it to that. */
const HEAD = `<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>${PAGE_STYLE}</style>`;

function tableOf({ caption, columns, blocks, sharedCells }: Table): Content {
  const cell = (name: string, text: string, column: number): Markup => {
    const kind = text.length > LONG_CELL ? "text long" : "text";
    return tag(name, { class: columns[column]!.isText ? kind : undefined }, text);
  };
  const head = columns.map(({ heading }, column) => cell("th", heading, column));
  const bodies = blocks.map((rows) => {
    const lines = rows.map((texts, row) =>
      tag(
        "tr",
        {},
        texts.map((text, i) => cell("td", row > 0 && i < sharedCells ? "" : text, i)),
      ),
    );
    return tag("tbody", {}, lines);
  });
  return [
    caption && tag("h3", {}, caption),
    tag(
      "div",
      { class: "scrolls" },
      tag("table", {}, tag("thead", {}, tag("tr", {}, head)), bodies),
    ),
  ];
}

const endsOf = <T>(items: readonly T[]): T[] => [...new Set([items[0]!, items.at(-1)!])];

/** The runs of contests along which only `key` changes: the first and the last of them. */
function slicesAlong(
  contests: readonly Contest<ComparisonRow>[],
  key: string,
): (typeof contests)[] {
  const slices = groupedBy(contests, ({ point }) => ({ ...point, [key]: 0 }));
  return endsOf(slices).filter(({ length }) => length > 1);
}

function chartsOf(contests: readonly Contest<ComparisonRow>[], style: Style): Content {
  const keys = Object.keys(contests[0]!.point);
  const sweeps = keys.flatMap((key) => slicesAlong(contests, key).map((slice) => ({ key, slice })));
  // The key with the most values draws the fullest curve.
  const [longest] = sweeps.toSorted((a, b) => b.slice.length - a.slice.length);
  const curve = longest?.slice ?? contests.slice(0, 1);
  const held = Object.entries(curve[0]!.point).filter(([key]) => key !== longest?.key);
  const ends = endsOf(contests).filter(({ rows }) => rows.some(({ ios }) => ios > 0));
  const modelled = ends.filter((contest): contest is Contest => contest.rows.every(isModelled));
  return [
    modelled.map((contest) => timelineChart(contest, style)),
    sweeps.map(({ key, slice }) => sweepCharts(slice, key, style)),
    ends.length > 1 && ends.map((contest) => tailChart(contest, style)),
    ends.length === 1 && [
      loadChart(curve, style, Object.fromEntries(held)),
      tailChart(ends[0]!, style),
    ],
    modelled.map(timeChart),
    modelled.map(cpuChart),
    ends.length > 1 && loadChart(curve, style, Object.fromEntries(held)),
  ];
}

const definitions = (entries: readonly (readonly [name: string, text: string])[]): Markup =>
  tag(
    "dl",
    {},
    entries.map(([name, text]) => [tag("dt", {}, name), tag("dd", {}, text)]),
  );

/** Those whose label does not say all. */
function candidatesOf({ results }: ModelledComparison): Content {
  const entries = groupedBy(results, ({ label }) => label)
    .map(([{ label, transport, set }]) => [label, `${transport} ${pointText(set)}`.trim()] as const)
    .filter(([label, text]) => label !== text);
  return entries.length > 0 && definitions(entries);
}

function scenarioOf({ command, scenario }: ModelledComparison): Content {
  const { groups, links, events = [], ...plain } = scenario;
  const sections = [
    ...Object.entries(plain),
    ...Object.entries(groups ?? {}).map(([name, keys]) => [`groups.${name}`, keys]),
    ...Object.entries(links ?? {}).map(([name, keys]) => [`links.${name}`, keys]),
    ...events.map((keys, index) => [`events.${index + 1}`, keys]),
  ] as [string, ComparisonRow["point"]][];
  // Lines break between flags, and not at the dashes within them.
  const flags = command
    .split(/ (?=--)/)
    .map((flag, index) => [index > 0 && " ", tag("span", {}, flag)]);
  return [
    tag("h2", {}, "The scenario"),
    tag("p", {}, `This command gives the same figures again, with nvmeof ${VERSION}:`),
    tag("pre", {}, flags),
    definitions(sections.map(([name, values]) => [name, pointText(values)])),
  ];
}

/** One page that needs no other file, no network and no script. */
export function formatComparisonHtml(comparison: Comparison): string {
  const { heading, tables, details, verdicts, caveats, footnotes } = summaryOf(comparison);
  const modelled = comparison.mode === "modelled" ? comparison : undefined;
  const results: readonly ComparisonRow[] = comparison.results;
  const style = styleFor(results, modelled?.budgetUs);
  const title = "NVMe transports compared";
  const notes = footnotes.map((text) => tag("p", { class: "note" }, text));
  const body = tag(
    "body",
    {},
    tag(
      "header",
      {},
      tag("h1", {}, title),
      tag("p", {}, heading),
      modelled && candidatesOf(modelled),
    ),
    verdicts.length > 0 && tag("h2", {}, "Findings"),
    verdicts.map(({ subject, sentences }) =>
      tag(
        "section",
        { class: "verdict" },
        tag("h3", {}, subject),
        tag(
          "ul",
          {},
          sentences.map((text) => tag("li", {}, text)),
        ),
      ),
    ),
    caveats.length > 0 &&
      tag(
        "aside",
        { class: "caveats" },
        caveats.map((text) => tag("p", {}, text)),
      ),
    contestsByJob(results).map((contests) => [
      tag("h2", {}, `Job: ${contests[0]!.job}`),
      tag("div", { class: "charts" }, chartsOf(contests, style)),
      notes.filter((_, index) => footnotes[index]!.startsWith("†")),
    ]),
    tag("h2", {}, "The figures"),
    [...tables, ...details].map(tableOf),
    notes,
    modelled && scenarioOf(modelled),
  );
  const head = `<head>\n${HEAD}\n${tag("title", {}, title).source}\n</head>`;
  return `<!doctype html>\n<html lang="en">\n${head}\n${body.source}\n</html>\n`;
}

export const answerMarkup = (comparison: Comparison): Markup =>
  tag("section", {}, summaryOf(comparison).heading);

export const networkMarkup: (
  comparison: Comparison,
  options?: { interactive?: boolean },
) => Markup = () => tag("section");

export const chartsMarkup: (
  comparison: Comparison,
  options?: { labels?: readonly string[]; pinned?: Comparison },
) => Markup = ({ results }) =>
  tag(
    "div",
    { class: "charts" },
    contestsByJob<ComparisonRow>(results).map((contests) => chartsOf(contests, styleFor(results))),
  );

export const figuresMarkup = (comparison: Comparison): Markup =>
  tag("section", {}, summaryOf(comparison).tables.map(tableOf));

export const findingsMarkup = (comparison: Comparison): Markup =>
  tag(
    "section",
    {},
    summaryOf(comparison).verdicts.map(({ sentences }) => tag("p", {}, sentences.join(" "))),
  );
