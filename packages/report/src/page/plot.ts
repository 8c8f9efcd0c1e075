/** Observable Plot, run without a browser. */

import * as Plot from "@observablehq/plot";
import { groupedBy } from "@nvmeof/wire";
import { parseHTML } from "linkedom";
import { type Content, tag } from "./markup.js";
import { type Standing, styleOf } from "./standing.js";

/** Of every chart. A phone shows it at about this size, so its text stays readable there. */
export const WIDTH = 390;

/** A saved chart has these colours. The page's style replaces them when it is dark. */
export const PAPER = "#fff";
export const INK = "#1b2430";
export const LIMIT_COLOUR = "#d1383d";

/** Of text that should not draw the eye. */
export const MUTED = { fillOpacity: 0.72 };
export const GRID = { stroke: "currentColor", strokeOpacity: 0.12 };
/** Of an area that is there to be pointed at. */
export const HOVER = { fill: "currentColor", fillOpacity: 0, className: "hover" };

/** The little of the DOM that is read here. */
interface DomNode {
  readonly localName: string;
  readonly textContent: string;
  /** Absent if it is text. */
  readonly attributes?: Iterable<{ readonly name: string; readonly value: string }>;
  readonly childNodes: readonly DomNode[];
}

const { document } = parseHTML("<html></html>") as { document: unknown };

const rounded = (geometry: string): string =>
  geometry.replace(/\d+\.\d{3,}(e-\d+)?/g, (digits) => String(Number(Number(digits).toFixed(2))));

/** Through `tag`, so that names are escaped in one place, whatever linkedom would do with them. */
function contentOf({ localName, textContent, attributes, childNodes }: DomNode): Content {
  if (!attributes) return textContent;
  // Plot's style would apply to the whole page, and its labels name kinds of mark, such as "rect".
  if (localName === "style") return false;
  const kept = [...attributes].filter(({ name }) => name !== "aria-label");
  const values = Object.fromEntries(kept.map(({ name, value }) => [name, rounded(value)]));
  return tag(localName, values, childNodes.map(contentOf));
}

/** A part of a chart, as wide as the chart. */
export interface Drawing {
  readonly height: number;
  readonly content: Content;
}

export function drawn(options: Plot.PlotOptions & { height: number }): Drawing {
  const svg = Plot.plot({
    document,
    width: WIDTH,
    color: { type: "identity" },
    ...options,
  }) as DomNode;
  return { height: options.height, content: svg.childNodes.map(contentOf) };
}

export interface Whisker {
  /** Where it is on the other axis. */
  readonly at: number;
  readonly low: number;
  readonly high: number;
}

/**
 * Intervals along an axis. Their ends are rules, because Plot numbers its markers from the start of
 * the process, and a page must not depend on what was drawn before it.
 */
export function whiskers(along: "x" | "y", items: readonly Whisker[]): Plot.Markish {
  const ends = items.flatMap(({ at, low, high }) => [low, high].map((end) => ({ at, end })));
  const inset = -3;
  return along === "x"
    ? [
        Plot.ruleY(items, { y: "at", x1: "low", x2: "high" }),
        Plot.ruleX(ends, { x: "end", y1: "at", y2: "at", inset }),
      ]
    : [
        Plot.ruleX(items, { x: "at", y1: "low", y2: "high" }),
        Plot.ruleY(ends, { y: "end", x1: "at", x2: "at", inset }),
      ];
}

/** One mark for each standing, as a dash pattern cannot vary within a mark. */
export const byStanding = <T extends { readonly standing: Standing }>(
  items: readonly T[],
  markOf: (items: T[], style: ReturnType<typeof styleOf>) => Plot.Markish,
): Plot.Markish[] =>
  groupedBy(items, ({ standing }) => standing).map((some) =>
    markOf(some, styleOf(some[0].standing)),
  );
