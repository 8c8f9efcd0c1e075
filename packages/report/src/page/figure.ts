/** The frame of a chart: its title and legend, in one SVG that can be saved by itself. */

import * as Plot from "@observablehq/plot";
import { FONT_SIZE, shortened, widthOf, wrapped } from "./fit-text.js";
import { type Markup, tag } from "./markup.js";
import { type Drawing, drawn, INK, MUTED, PAPER, whiskers, WIDTH } from "./plot.js";
import { LOOKS, type Standing, styleOf } from "./standing.js";

export const FONTS = `-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif`;

const PADDING = 6;
const TITLE_SIZE = 14;
const SMALL_SIZE = 11;
const LINE_HEIGHT = 17;
const SWATCH_WIDTH = 16;
const KEY_GAP = 6;

export interface Heading {
  readonly title: string;
  /** The point of a sweep that it shows, if any. */
  readonly place: string;
  /** What the figures are, and whether they are modelled or measured. */
  readonly subtitle: string;
  /** The stem of the name of a file to save it in. */
  readonly name: string;
}

/** An entry of a legend. */
export interface Key {
  readonly text: string;
  /** Draws its sample around a point, which is given in pixels. */
  swatch(x: number, y: number): Plot.Markish;
}

export const boxKey = (text: string, style: Plot.RectOptions): Key => ({
  text,
  swatch: (x, y) => Plot.rect([0], { x1: x - 7, x2: x + 7, y1: y - 4.5, y2: y + 4.5, ...style }),
});

/** A pinned result's bar is thinner than the rest. */
const barKey = (text: string, style: Plot.MarkOptions, standing: Standing): Key =>
  boxKey(text, standing === "pinned" ? { ...style, insetTop: 2.5, insetBottom: 2.5 } : style);

export const dotKey = (text: string, style: Plot.DotOptions): Key => ({
  text,
  swatch: (x, y) => Plot.dot([[x, y]], { r: 4, ...style }),
});

export const lineKey = (text: string, style: Plot.LinkOptions): Key => ({
  text,
  swatch: (x, y) => Plot.link([0], { x1: x - 7, x2: x + 7, y1: y, y2: y, ...style }),
});

export const signKey = (text: string, sign: string, style: Plot.TextOptions = {}): Key => ({
  text,
  swatch: (x, y) => Plot.text([[x, y]], { text: () => sign, ...style }),
});

export const INTERVAL_KEY: Key = {
  text: "95% interval",
  swatch: (x, y) => whiskers("x", [{ at: y, low: x - 6, high: x + 6 }]),
};

/** In a fixed order. A chart whose figures are all firm needs none. */
export function standingKeys(
  items: readonly { readonly standing: Standing }[],
  keyOf: (text: string, style: Plot.MarkOptions, standing: Standing) => Key = barKey,
): Key[] {
  const present = (Object.keys(LOOKS) as Standing[]).filter((standing) =>
    items.some((item) => item.standing === standing),
  );
  if (present.every((standing) => standing === "calibrated" || standing === "measured")) return [];
  const grey = { fill: "#78828f", stroke: "#78828f", strokeWidth: 1.2 };
  return present.map((each) => keyOf(LOOKS[each].meaning, { ...grey, ...styleOf(each) }, each));
}

const keyText = ({ text }: Key): string => shortened(text, WIDTH - 2 * SWATCH_WIDTH, SMALL_SIZE);
const keyWidth = (key: Key): number => SWATCH_WIDTH + 3 + widthOf(keyText(key), SMALL_SIZE);

/** A group starts a line, unless all of it fits beside the one before. */
function legendOf(groups: readonly (readonly Key[])[]): Drawing {
  const placed: { key: Key; text: string; x: number; y: number }[] = [];
  let [x, y] = [Infinity, 4 - LINE_HEIGHT / 2];
  for (const keys of groups) {
    if (keys.reduce((end, key) => end + keyWidth(key) + KEY_GAP, x) > WIDTH + KEY_GAP) x = Infinity;
    for (const key of keys) {
      if (x + keyWidth(key) > WIDTH) [x, y] = [0, y + LINE_HEIGHT];
      placed.push({ key, text: keyText(key), x: x + SWATCH_WIDTH / 2, y });
      x += keyWidth(key) + KEY_GAP;
    }
  }
  if (placed.length === 0) return { height: 0, content: [] };
  const words = { dx: SWATCH_WIDTH / 2 + 3, textAnchor: "start", fontSize: SMALL_SIZE } as const;
  return drawn({
    height: y + LINE_HEIGHT / 2,
    margin: 0,
    x: { type: "identity", axis: null },
    y: { type: "identity", axis: null },
    marks: [
      placed.map(({ key, x, y }) => key.swatch(x, y)),
      Plot.text(placed, { x: "x", y: "y", text: "text", ...words, ...MUTED }),
    ],
  });
}

function linesOf(lines: readonly string[], style: Record<string, string | number>): Drawing {
  const content = lines.map((line, index) =>
    tag("text", { y: index * LINE_HEIGHT + 12, "text-anchor": "start", ...style }, line),
  );
  return { height: lines.length * LINE_HEIGHT, content };
}

export function figureOf(
  { title, place, subtitle, name }: Heading,
  plot: Drawing,
  legend: readonly (readonly Key[])[],
): Markup {
  const parts = [
    // Bold letters are wider.
    linesOf(wrapped(title, WIDTH / 1.1, 3, TITLE_SIZE), {
      "font-size": TITLE_SIZE,
      "font-weight": 600,
    }),
    linesOf(place ? wrapped(place, WIDTH / 1.1, 3) : [], { "font-weight": 600 }),
    linesOf(wrapped(subtitle, WIDTH, 3, SMALL_SIZE), {
      "font-size": SMALL_SIZE,
      "fill-opacity": String(MUTED.fillOpacity),
    }),
    plot,
    legendOf(legend),
  ];
  let height = PADDING;
  const stacked = parts.map((part) => {
    const group = tag("g", { transform: `translate(${PADDING},${height})` }, part.content);
    height += part.height;
    return group;
  });
  const size = { width: WIDTH + 2 * PADDING, height: height + PADDING };
  const svg = tag(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      viewBox: `0 0 ${size.width} ${size.height}`,
      ...size,
      role: "img",
      "aria-label": [title, place, subtitle].filter(Boolean).join(". "),
      color: INK,
      fill: "currentColor",
      "font-family": FONTS,
      "font-size": FONT_SIZE,
      "text-anchor": "middle",
    },
    tag("rect", { ...size, fill: PAPER }),
    stacked,
  );
  return tag("figure", { class: "chart", "data-name": name }, svg);
}
