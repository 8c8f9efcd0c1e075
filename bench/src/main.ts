import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { measurePieces } from "./pieces.js";
import { canPin } from "./processes.js";
import { COLUMNS, measure } from "./whole-runs.js";
import { WORKLOADS } from "./workloads.js";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" } },
  allowPositionals: true,
});
const isWanted = (name: string): boolean =>
  positionals.length === 0 || positionals.some((word) => name.includes(word));

const printRow = (cells: readonly string[]): void => console.log(`| ${cells.join(" | ")} |`);
function printHeading(cells: readonly string[]): void {
  console.log();
  printRow(cells);
  printRow(cells.map((_, column) => (column === 0 ? "---" : "---:")));
}

// Leaving through `exit` stops the servers.
process.on("SIGINT", () => process.exit(130));

const pinning = canPin ? "each end pinned to a core" : "not pinned";
console.log(
  `Measured on ${availableParallelism()} cores of ${cpus()[0]?.model ?? "an unknown CPU"}`,
);
console.log(
  `with Node ${process.version}; ${pinning}; medians of ${values.rounds} interleaved rounds.`,
);
if (process.env.SPDK_BIN === undefined) console.log("Set SPDK_BIN to compare with SPDK.");

if (isWanted("pieces")) {
  printHeading(["piece", "ns", "error"]);
  for (const row of measurePieces()) printRow(row);
}
const workloads = WORKLOADS.filter(({ name }) => isWanted(name));
if (workloads.length > 0) printHeading(["case", ...COLUMNS.map(([heading]) => heading)]);
for (const workload of workloads) {
  printRow([
    workload.name,
    ...(await measure(workload, Number(values.rounds), process.env.SPDK_BIN)),
  ]);
}
