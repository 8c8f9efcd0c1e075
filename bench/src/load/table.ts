import { printHeading, printRow } from "../printing.js";

/** A Markdown table, printed as its rows come. A row with a complaint fails the run. */
export class Table {
  constructor(title: string, headings: readonly string[]) {
    console.log(`\n${title}`);
    printHeading([...headings, "verdict"]);
  }

  add(cells: readonly (string | number)[], complaints: readonly string[]): void {
    const verdict = complaints.length > 0 ? `FAILED: ${complaints.slice(0, 3).join("; ")}` : "ok";
    if (complaints.length > 0) process.exitCode = 1;
    printRow([...cells, verdict]);
  }
}
