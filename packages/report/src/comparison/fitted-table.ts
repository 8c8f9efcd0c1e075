/** A comparison's table in plain columns, made to fit a terminal. */

import { groupedBy } from "@nvmeof/wire";
import stringWidth from "string-width";
import { type Heading, Priority, type Table } from "./tables.js";
import { oneLine } from "./words.js";
import { wrapped } from "./wrapped.js";

const GAP = "  ";
/** Rows stand this far in from the title above them. */
const INDENT = "  ";
/** A heading that is wider than this, and than its cells, is cut in two. */
const SHORT_HEADING = 8;
/** A row's name may take this share of the width, and a longer one gets a line of its own. */
const NAME_SHARE = 0.3;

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

const widestOf = (texts: readonly string[]): number =>
  texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0);

const widthOf = (columns: readonly Sized[]): number =>
  columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length);

function sized(column: Heading, index: number, cells: readonly string[]): Sized {
  const heading = oneLine(column.heading);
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

const isWanted = ({ priority }: Sized, down: number): boolean => (priority ?? 0) <= down;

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

/** The first of a block's shared cells is its job, which becomes a title. So do the others, if they must. */
export function fittedTable(table: Table, { width, isComplete, titleOf }: Fit): string[] {
  const { caption, sharedCells } = table;
  const rows = table.blocks.flat();
  const indent = sharedCells > 0 ? INDENT : "";
  const sizedAt = (index: number, before = "", most = Infinity): Sized => {
    const cells = rows.map((each) => before + oneLine(each[index]!));
    return sized(
      table.columns[index]!,
      index,
      cells.filter((cell) => stringWidth(cell) <= most),
    );
  };
  const columns = table.columns.map((_, index) => sizedAt(index));
  const figures = columns.slice(sharedCells + 1);
  const needed = isComplete ? [] : figures.filter((column) => isWanted(column, 0));
  const nameRoom = Math.min(width * NAME_SHARE, width - widthOf(needed) - GAP.length);

  const points = columns.slice(1, Math.max(sharedCells, 1));
  const withPoints = [
    ...points.map(({ index }) => sizedAt(index, index === 1 ? indent : "")),
    sizedAt(sharedCells, "", nameRoom),
  ];
  const wanted = isComplete ? [] : figures.filter((column) => isWanted(column, Priority.first));
  const hasPoints =
    points.length > 0 && widthOf([...withPoints, ...wanted]) <= (isComplete ? width / 2 : width);
  const keys = hasPoints ? withPoints : [sizedAt(sharedCells, indent, nameRoom)];
  const name = keys.at(-1)!;
  const room = width - widthOf(keys) - GAP.length;

  const linesOf = (shown: readonly Sized[], cells: readonly string[], place: number): string[] => {
    const textOf = ({ index }: Sized): string =>
      place > 0 && index < sharedCells
        ? ""
        : (index === keys[0]!.index ? indent : "") + cells[index]!;
    if (stringWidth(textOf(name)) <= name.width) return [lineOf(shown, textOf)];
    return [
      ...wrapped(cells[name.index]!, width - indent.length).map((line) => indent + line),
      lineOf(shown, (column) => (column === name ? "" : textOf(column))),
    ];
  };
  const blockOf = (shown: readonly Sized[], own: readonly (readonly string[])[]): string[] => {
    const point = points.map(({ heading, index }) => `${heading} ${own[0]![index]!}`).join(", ");
    return [
      ...(point && !hasPoints ? wrapped(`${point}:`, width - 1).map((line) => ` ${line}`) : []),
      ...own.flatMap((cells, place) => linesOf(shown, cells, place)),
    ];
  };
  const jobs = groupedBy(table.blocks, (own) => sharedCells > 0 && own[0]![0]);
  const panels = panelsOf(isComplete ? figures : mostOf(figures, room), room).map((panel) => {
    const shown = [...keys, ...panel];
    const body = jobs.flatMap((ofJob) => [
      ...(sharedCells > 0 ? wrapped(titleOf(ofJob[0][0]![0]!), width, INDENT + INDENT) : []),
      ...ofJob.flatMap((own) =>
        blockOf(
          shown,
          own.map((cells) => cells.map(oneLine)),
        ),
      ),
    ]);
    return [...headOf(shown, width), ...body];
  });
  return [
    ...(caption === undefined ? [] : wrapped(`${caption}:`, width)),
    ...panels.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines)),
  ].flatMap((line) => (stringWidth(line) > width ? wrapped(line, width, INDENT) : line));
}
