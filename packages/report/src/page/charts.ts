/** Which charts a comparison gets, and in what order. */

import type { Comparison } from "@nvmeof/api";
import { type Contest, contestsByJob } from "../comparison/contests.js";
import { endsOf } from "../comparison/lists.js";
import { number, pointText } from "../comparison/words.js";
import { workloadText } from "../comparison/workload-text.js";
import { budgetCharts } from "./budget-charts.js";
import { candidatesOf } from "./candidates.js";
import { costCharts } from "./cost-charts.js";
import { eventCharts } from "./event-charts.js";
import { type Content, type Markup, tag } from "./markup.js";
import { type Row, topicsFor } from "./metrics.js";
import { type Panel, rowsIn, type ChartContext } from "./panel.js";
import { resultCharts } from "./result-charts.js";
import { keyToDrawAlong, runsAlong, sweepCharts } from "./sweep-charts.js";
import { termsMarkup } from "./terms.js";

/** The most charts of one figure. A sweep may have thousands of points. */
const MAX_PANELS = 6;
/** The most points on one line. */
const MAX_POINTS = 40;

export interface ChartOptions {
  /** All the candidates, in order, so that colours and rows hold still while results arrive. */
  readonly labels?: readonly string[];
  /** An earlier comparison, to draw faintly beside this one. */
  readonly pinned?: Comparison;
}

/** At even steps from the first, and the last as well. */
function sampleOf<T>(items: readonly T[], most: number): readonly T[] {
  const step = Math.max(Math.ceil((items.length - 1) / (most - 1)), 1);
  return items.filter((_, index) => index % step === 0 || index === items.length - 1);
}

/** Each kind of chart has a row of its own if it is drawn at several points. Otherwise they share one. */
function gridsOf(kinds: readonly (readonly Markup[])[]): Markup[] {
  const grids = kinds.some(({ length }) => length > 1) ? kinds : [kinds.flat()];
  return grids
    .filter(({ length }) => length > 0)
    .map((charts) => tag("div", { class: "charts" }, charts));
}

function titled(heading: string, kinds: readonly (readonly Markup[])[]): Content {
  const grids = gridsOf(kinds);
  return grids.length > 0 && [tag("h3", {}, heading), grids];
}

function chartsOfJob(context: ChartContext, panels: readonly Panel[]): Content {
  const topics = topicsFor(rowsIn(panels), context.budget);
  const key = keyToDrawAlong(panels);
  const all = key === undefined ? panels.map((panel) => [panel]) : runsAlong(panels, key);
  const runs = sampleOf(all, MAX_PANELS).map((run) => sampleOf(run, MAX_POINTS));
  const shown = runs.flat();
  const ends = endsOf(panels.filter(({ rows }) => rows.some(({ ios }) => ios > 0)));
  const atEnds = panels.length > 2 ? ", at the sweep's first and last points" : "";
  // The search for the most IOPS tries other depths itself, so it finds the same from each of them.
  const isSearched = Object.keys(panels[0]!.point).join() === "iodepth";
  const events = eventCharts(context, ends);
  const results =
    key === undefined
      ? resultCharts(context, shown, topics)
      : sweepCharts(context, runs, key, topics);
  return [
    titled(`Through the events${atEnds}`, events),
    events.flat().length > 0 ? titled("Before the first event", results) : gridsOf(results),
    shown.length < panels.length &&
      tag(
        "p",
        { class: "note" },
        `These charts show ${number(shown.length)} of the sweep's ${number(panels.length)} points. The tables have them all.`,
      ),
    isSearched
      ? titled("Within the budget", budgetCharts(context, ends.slice(0, 1)))
      : titled(`Within the budget${atEnds}`, budgetCharts(context, ends)),
    titled("Time and CPU", costCharts(context, ends)),
  ];
}

export function chartsMarkup(
  comparison: Comparison,
  { labels, pinned }: ChartOptions = {},
): Markup {
  const modelled = comparison.mode === "modelled" ? comparison : undefined;
  const jobs = contestsByJob<Row>(comparison.results);
  const pinnedJobs = contestsByJob<Row>(pinned?.results ?? []);
  const named: { label: string }[] = [...comparison.results, ...(pinned?.results ?? [])];
  const candidates = candidatesOf([...(labels ?? []), ...named.map(({ label }) => label)]);

  const absenceOf: ChartContext["absenceOf"] = (label, point) => {
    const isHere = (each: Pick<Row, "label" | "point">): boolean =>
      each.label === label && pointText(each.point) === pointText(point);
    if (modelled?.ruledOut?.some(isHere)) return "ruled out";
    return labels?.includes(label) ? "no result yet" : "no result";
  };

  const sectionOf = (contests: readonly Contest<Row>[]): Markup => {
    const { job } = contests[0]!;
    const isAlone = jobs.length === 1;
    // A lone job is held against the lone pinned one, whatever their names.
    const earlier = pinnedJobs.find(
      ([first]) => first!.job === job || (isAlone && pinnedJobs.length === 1),
    );
    const panels = contests.map(({ point, rows }) => ({
      point,
      rows,
      pinned: earlier?.find((each) => pointText(each.point) === pointText(point))?.rows ?? [],
    }));
    const context = {
      job: isAlone ? undefined : job,
      mode: comparison.mode,
      budget: modelled?.budgetUs ?? {},
      candidates,
      absenceOf,
    };
    return tag(
      "section",
      { class: "job" },
      isAlone
        ? tag("h2", {}, "The results")
        : tag("h2", {}, `Job: ${job}`, " ", tag("small", {}, workloadText(comparison, job))),
      chartsOfJob(context, panels),
    );
  };
  return tag("div", { class: "jobs" }, jobs.map(sectionOf), termsMarkup(comparison.results));
}
