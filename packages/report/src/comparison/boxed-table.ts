import Grid from "cli-table3";
import { printableLine } from "../printable.js";
import type { Table } from "./tables.js";

/** cli-table3 takes time that grows faster than its rows, so a long table goes in pieces. */
const BLOCKS_IN_A_GRID = 50;

export function formatTable({ caption, columns, blocks, sharedCells }: Table): string {
  const parts = caption === undefined ? [] : [`${caption}:`];
  for (let first = 0; first < blocks.length; first += BLOCKS_IN_A_GRID) {
    const grid = new Grid({
      head: columns.map(({ heading }) => printableLine(heading)),
      colAligns: columns.map(({ isText }) => (isText ? "left" : "right")),
      style: { head: [], border: [], compact: true },
    });
    for (const rows of blocks.slice(first, first + BLOCKS_IN_A_GRID)) {
      rows.forEach((cells, row) =>
        grid.push(
          cells.map((cell, index) => (row > 0 && index < sharedCells ? "" : printableLine(cell))),
        ),
      );
    }
    parts.push(grid.toString());
  }
  return parts.join("\n");
}
