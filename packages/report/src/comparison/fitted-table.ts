/** A comparison's table in plain columns, made to fit a terminal. */

import { groupedBy } from "@nvmeof/wire";
import stringWidth from "string-width";
import { printableLine } from "../printable.js";
import { greatestOf } from "./lists.js";
import { type Heading, type Table } from "./tables.js";
import { wrapped } from "./wrapped.js";

const GAP = "  ";
/** Rows stand this far in from the title above them. */
const INDENT = "  ";
/** A heading that is wider than this, and than its cells, is cut in two. */
const SHORT_HEADING = 8;
/** A row's name may take this share of the width, and a longer one gets a line of its own. */
const NAME_SHARE = 0.3;
/** With a sweep's keys it may take this share. Beyond that, each point gets a line of its own. */
const KEYS_SHARE = 0.45;

export interface Fit {
  readonly width: number;
  /** Whether the columns that do not fit go in further tables. If not, those that can be are left out. */
  readonly isComplete: boolean;
  /** The line above a job's rows. */
  readonly titleOf: (job: string) => string;
}

interface Sized extends Heading {
  /** Its place among a row's cells. */
  readonly index: number;
  readonly headingLines: readonly string[];
  readonly width: number;
}

interface Keys {
  readonly keys: readonly Sized[];
  readonly indent: string;
}

type Block = Table["blocks"][number];

const cellsAt = ({ blocks }: Table, index: number): string[] =>
  blocks.flat().map((cells) => printableLine(cells[index]!));

const widestOf = (texts: readonly string[]): number =>
  greatestOf(texts.map((text) => stringWidth(text)));

const widthOf = (columns: readonly Sized[]): number =>
  columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length);

function sized(column: Heading, index: number, cells: readonly string[]): Sized {
  const heading = printableLine(column.heading);
  const words = heading.split(" ");
  const cellWidth = widestOf(cells);
  const [narrowest = [heading]] = words
    .slice(1)
    .map((_, cut) => [words.slice(0, cut + 1).join(" "), words.slice(cut + 1).join(" ")])
    .sort((a, b) => widestOf(a) - widestOf(b));
  const headingLines =
    stringWidth(heading) > Math.max(cellWidth, SHORT_HEADING) ? narrowest : [heading];
  return { ...column, index, headingLines, width: Math.max(cellWidth, widestOf(headingLines)) };
}

/** Those that are never left out, and then as many others as there is room for, by priority. */
function mostOf(figures: readonly Sized[], room: number): Sized[] {
  const kept: Sized[] = [];
  for (const column of figures.toSorted((a, b) => (a.priority ?? 0) - (b.priority ?? 0)))
    if (!column.priority || widthOf([...kept, column]) <= room) kept.push(column);
  return figures.filter((column) => kept.includes(column));
}

/** Cuts the columns into runs that each fit. */
function panelsOf(figures: readonly Sized[], room: number): Sized[][] {
  const panels: Sized[][] = [[]];
  for (const column of figures) {
    const last = panels.at(-1)!;
    if (last.length === 0 || widthOf([...last, column]) <= room) last.push(column);
    else panels.push([column]);
  }
  return panels;
}

function lineOf(columns: readonly Sized[], textOf: (column: Sized) => string): string {
  const cells = columns.map((column) => {
    const text = textOf(column);
    const padding = " ".repeat(Math.max(column.width - stringWidth(text), 0));
    return column.isText ? text + padding : padding + text;
  });
  return cells.join(GAP).trimEnd();
}

/** The headings stand on the rule, so a short one has its blank line above it. */
function headOf(columns: readonly Sized[], width: number): string[] {
  const height = Math.max(...columns.map(({ headingLines }) => headingLines.length));
  const lines = Array.from({ length: height }, (_, line) =>
    lineOf(columns, ({ headingLines }) => headingLines.at(line - height) ?? ""),
  );
  return [...lines, "─".repeat(Math.min(widthOf(columns), width))];
}

/** The columns that say which row a line is: its name, after a sweep's keys if they leave room. */
function keysOf(table: Table, figures: readonly Sized[], { width, isComplete }: Fit): Keys {
  const { columns, sharedCells } = table;
  const indent = sharedCells > 0 ? INDENT : "";
  const needed = isComplete ? [] : figures.filter(({ priority }) => !priority);
  const spare = width - widthOf(needed) - GAP.length;
  const nameRoom = Math.min(width * NAME_SHARE, spare);
  const keyAt = (index: number, before: string): Sized => {
    const cells = cellsAt(table, index).map((cell) => before + cell);
    const short = cells.filter((cell) => index < sharedCells || stringWidth(cell) <= nameRoom);
    return sized(columns[index]!, index, short);
  };
  const all = columns
    .slice(1, sharedCells + 1)
    .map((_, place) => keyAt(place + 1, place === 0 ? indent : ""));
  const hasPoints = sharedCells > 1 && widthOf(all) <= Math.min(width * KEYS_SHARE, spare);
  return { keys: hasPoints ? all : [keyAt(sharedCells, indent)], indent };
}

/** One block's lines. A row that has nothing to say in these figures gets none. */
function blockLines(
  { columns, sharedCells }: Table,
  block: Block,
  { keys, indent }: Keys,
  figures: readonly Sized[],
  width: number,
): string[] {
  const rows = block
    .filter((cells) => figures.length === 0 || figures.some(({ index }) => cells[index]))
    .map((cells) => cells.map(printableLine));
  if (rows.length === 0) return [];
  const [shown, name] = [[...keys, ...figures], keys.at(-1)!];
  const point = columns
    .slice(1, keys.length > 1 ? 1 : Math.max(sharedCells, 1))
    .map(({ heading }, place) => `${heading} ${rows[0]![place + 1]!}`)
    .join(", ");
  const lines = rows.flatMap((cells, place) => {
    const textOf = ({ index }: Sized): string => {
      if (place > 0 && index < sharedCells) return "";
      return (index === keys[0]!.index ? indent : "") + cells[index]!;
    };
    if (stringWidth(textOf(name)) <= name.width) return lineOf(shown, textOf);
    return [
      ...wrapped(cells[name.index]!, width - indent.length).map((line) => indent + line),
      lineOf(shown, (column) => (column === name ? "" : textOf(column))),
    ];
  });
  return [...(point ? wrapped(`${point}:`, width - 1).map((line) => ` ${line}`) : []), ...lines];
}

/** The first of a block's shared cells is its job, which becomes a title. So do the others, if they must. */
export function fittedTable(table: Table, fit: Fit): string[] {
  const { caption, columns, blocks, sharedCells } = table;
  const { width, isComplete, titleOf } = fit;
  const figures = columns
    .map((column, index) => sized(column, index, cellsAt(table, index)))
    .slice(sharedCells + 1);
  const start = keysOf(table, figures, fit);
  const room = width - widthOf(start.keys) - GAP.length;
  const jobOf = (block: Block): string | false => sharedCells > 0 && block[0]![0]!;
  const panels = panelsOf(isComplete ? figures : mostOf(figures, room), room).map((panel) => [
    ...headOf([...start.keys, ...panel], width),
    ...groupedBy(blocks, jobOf).flatMap((own) => {
      const lines = own.flatMap((block) => blockLines(table, block, start, panel, width));
      const job = jobOf(own[0]);
      const isTitled = job !== false && lines.length > 0;
      return [...(isTitled ? wrapped(titleOf(job), width, INDENT + INDENT) : []), ...lines];
    }),
  ]);
  return [
    ...(caption === undefined ? [] : wrapped(`${caption}:`, width)),
    ...panels.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines)),
    // Only a single cell that is wider than all the room is left to wrap.
  ].flatMap((line) => (stringWidth(line) > width ? wrapped(line, width, INDENT) : line));
}
