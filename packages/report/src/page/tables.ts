/** The figures, as tables. */

import type { Comparison } from "@nvmeof/api";
import { summaryOf } from "../comparison/summary.js";
import type { Table } from "../comparison/tables.js";
import { type Markup, tag } from "./markup.js";

/** A cell with more characters than this may wrap. */
const LONG_CELL = 28;

function tableOf({ columns, blocks, sharedCells }: Table): Markup {
  const cell = (name: string, text: string, column: number): Markup => {
    const kind = text.length > LONG_CELL ? "text long" : "text";
    return tag(name, { class: columns[column]!.isText ? kind : undefined }, text);
  };
  const head = columns.map(({ heading }, column) => cell("th", heading, column));
  const bodies = blocks.map((rows) => {
    const lines = rows.map((texts, row) =>
      tag(
        "tr",
        // The parts of a mix hang from the line above.
        { class: /^[├└] /.test(texts[sharedCells] ?? "") ? "part" : undefined },
        texts.map((text, i) => cell("td", row > 0 && i < sharedCells ? "" : text, i)),
      ),
    );
    return tag("tbody", {}, lines);
  });
  const table = tag("table", {}, tag("thead", {}, tag("tr", {}, head)), bodies);
  // It takes the focus, so that a keyboard can scroll it.
  return tag("div", { class: "scrolls", tabindex: 0 }, table);
}

export function figuresMarkup(
  comparison: Comparison,
  { summary = summaryOf(comparison) } = {},
): Markup {
  const {
    tables: [main, ...others],
    details,
    footnotes,
  } = summary;
  return tag(
    "section",
    { class: "figures" },
    comparison.results.length > 0 && [
      tag("h2", {}, "The figures ", tag("small", {}, comparison.mode)),
      main && tableOf(main),
      [...others, ...details].map((table) =>
        tag("details", {}, tag("summary", {}, table.caption), tableOf(table)),
      ),
      footnotes.map((text) => tag("p", { class: "note" }, text)),
    ],
  );
}
