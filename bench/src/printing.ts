import { availableParallelism, cpus } from "node:os";

export function printMachine(): void {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model ?? "an unknown CPU"}`;
  console.log(`Measured on ${machine}, with Node ${process.version}.`);
}

/** Of a Markdown table. */
export function printRow(cells: readonly (string | number)[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeading(cells: readonly string[]): void {
  console.log();
  printRow(cells);
  printRow(cells.map((_, column) => (column === 0 ? "---" : "---:")));
}
