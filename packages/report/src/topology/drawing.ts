/** Draws the whole picture as one SVG. */

import { wrapped } from "../page/fit-text.js";
import { type Content, type Markup, tag } from "../page/markup.js";
import type { Note } from "./caption.js";
import type { TableLine } from "./link-table.js";
import type { Picture } from "./picture.js";
import { MARGIN, middleOf, type Placing, placingOf, rightOf } from "./placing.js";
import {
  badgeAt,
  boxMarkup,
  bundleMarkup,
  classesOf,
  fabricMarkup,
  rectOf,
  strandsMarkup,
  textAt,
} from "./shape-drawing.js";
import type { Shape } from "./shapes.js";
import { FONT_SIZES, SVG_STYLE } from "./style.js";

const TITLE = "The modelled network";
const LINE_HEIGHT = 16;
const LINE_PADDING = 7;
const MAX_CELL_LINES = 3;
const MAX_NOTE_LINES = 6;
const CELL_WIDTH = 150;
const NOTE_INDENT = 74;

export const MARK_TEXTS = { full: "full", limit: "limit", failed: "× failed" } as const;

interface Block {
  readonly content: Content;
  readonly height: number;
}

const linesAt = (x: number, top: number, style: string, lines: readonly string[]): Markup[] =>
  lines.map((line, at) => textAt({ x, y: top + (at + 1) * LINE_HEIGHT }, style, line));

/** Each block is made at the height where the one before it ends. */
function stacked<Item>(
  items: readonly Item[],
  top: number,
  blockOf: (item: Item, top: number) => Block,
): Block {
  let height = 0;
  const content = items.map((item) => {
    const block = blockOf(item, top + height);
    height += block.height;
    return block.content;
  });
  return { content, height };
}

function tableLineOf(
  { heading, cells, isFull }: TableLine,
  top: number,
  { steps }: Placing,
): Block {
  const fitted = (text: string, width: number): string[] =>
    wrapped(text, width, MAX_CELL_LINES, FONT_SIZES.detail);
  // The first cell shares the room before its middle with the heading.
  const widths = steps.map((x, at) => (at > 0 ? CELL_WIDTH : Math.min(CELL_WIDTH, 2 * (x - 112))));
  const headings = fitted(heading, steps[0]! - widths[0]! / 2 - MARGIN);
  const columns = cells.map((cell, at) => fitted(cell, widths[at]!));
  const lines = Math.max(...[headings, ...columns].map(({ length }) => length));
  const content = tag(
    "g",
    { class: classesOf("line", isFull && "is-full") },
    tag("path", { class: "rule", d: `M${MARGIN} ${top}H${steps.at(-1)! + CELL_WIDTH / 2}` }),
    linesAt(MARGIN, top, "detail", headings),
    columns.map((own, at) => cells[at] && linesAt(steps[at]!, top, "cell centred", own)),
  );
  return { content, height: lines * LINE_HEIGHT + LINE_PADDING };
}

function noteOf({ mark, text }: Note, top: number, width: number): Block {
  const left = MARGIN + (mark ? NOTE_INDENT : 0);
  const lines = wrapped(text, width - left - MARGIN, MAX_NOTE_LINES, FONT_SIZES.detail);
  const middle = { x: MARGIN + NOTE_INDENT / 2 - 4, y: top + 12 };
  return {
    content: [
      mark && badgeAt(middle, { style: mark, text: MARK_TEXTS[mark] }),
      linesAt(left, top, "cell", lines),
    ],
    height: lines.length * LINE_HEIGHT + LINE_PADDING,
  };
}

/** In the order in which the Tab key visits them: from the hosts to the target. */
function shapesMarkup(picture: Picture, { frames, routes, target, gap }: Placing): Content {
  const { columns, bundles, fabrics, drives, mirror, marks, targetTitle } = picture;
  const box = (shape: Shape): Markup => boxMarkup(shape, frames.get(shape)!, marks.get(shape)!);
  const inGap = (own: readonly Shape[]): Markup[] =>
    own.map((shape) =>
      bundleMarkup(shape, routes.get(shape)!, marks.get(shape)!, {
        width: gap,
        bundles: own.length,
      }),
    );
  const drivesAt = middleOf(frames.get(drives)!);
  const toDrives = columns.at(-1)!.map((controller) => {
    const frame = frames.get(controller)!;
    const d = `M${rightOf(frame)} ${middleOf(frame).y}h13V${drivesAt.y}H${drivesAt.x}`;
    return tag("path", { class: "strands", d });
  });
  return [
    fabrics.map((fabric) => fabricMarkup(fabric, frames.get(fabric)!, marks.get(fabric)!)),
    rectOf(target, "region", 12),
    textAt({ x: target.x + 14, y: target.y + 19 }, "name", targetTitle),
    toDrives,
    [...routes].map(([shape, route]) => strandsMarkup(shape, route, marks.get(shape)!)),
    columns.map((own) => [own.map(box), inGap(bundles.filter(({ from }) => own.includes(from)))]),
    box(drives),
    mirror && [box(mirror.partner), inGap([mirror.link])],
  ];
}

/** Dotted lines from the links down to their figures. */
function guidesMarkup({ steps, tableTop, routes, gap }: Placing): Markup[] {
  return steps.map((x) => {
    const here = [...routes.values()].filter(({ start }) => start.x === x - gap / 2);
    const lowest = Math.max(...here.map(({ start, end }) => (start.y + end.y) / 2));
    return tag("path", {
      class: "guide",
      d: `M${x} ${tableTop}V${Math.min(lowest + 12, tableTop)}`,
    });
  });
}

/**
 * The title and the caption lie above the picture, for when it is saved. A page crops them off,
 * and has the caption as text that can wrap. `height` is that of what is left.
 */
export function drawingOf(
  picture: Picture,
  isInteractive: boolean,
): { svg: Markup; width: number; height: number } {
  const placing = placingOf(picture);
  const { width, tableTop, bottom } = placing;
  const table = stacked(picture.table, tableTop, (line, top) => tableLineOf(line, top, placing));
  const height = Math.max(bottom, tableTop + table.height + LINE_PADDING);
  const notes = stacked(picture.caption, 38, (note, top) => noteOf(note, top, width));
  const above = 38 + notes.height;
  const svg = tag(
    "svg",
    {
      ...{ xmlns: "http://www.w3.org/2000/svg", class: "network-picture" },
      ...{ width, height: above + height, viewBox: `0 0 ${width} ${above + height}` },
      preserveAspectRatio: "xMinYMax slice",
      ...{ role: isInteractive ? "group" : "img", "aria-label": TITLE },
    },
    tag("style", {}, SVG_STYLE),
    tag(
      "g",
      { class: "when-saved" },
      rectOf({ x: 0, y: 0, width, height: above + height }, "backdrop", 0),
      textAt({ x: MARGIN, y: 28 }, "heading", TITLE),
      notes.content,
    ),
    tag(
      "g",
      { transform: `translate(0 ${above})` },
      guidesMarkup(placing),
      shapesMarkup(picture, placing),
      table.content,
    ),
  );
  return { svg, width, height };
}
