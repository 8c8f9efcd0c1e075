import { parseArgs } from "node:util";
import { incastAgainstHtsim } from "./incast.js";
import { measurePieces } from "./pieces.js";
import { printHeading, printMachine, printRow } from "./printing.js";
import { canPin } from "./processes.js";
import { measureSimulatedScaling, SIMULATED_SCALING_COLUMNS } from "./simulated-scaling.js";
import { coldImageAgainstSpdk, imageAgainstSpdk, tcpAgainstSpdk } from "./spdk-tables.js";
import { cleanUp, measureRow } from "./table.js";
import { FABRICS, PCIE, SIMULATOR, TCP_ALONE } from "./tables.js";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
if (!Number.isInteger(rounds) || rounds < 1) {
  console.error(`--rounds needs a whole number from 1, not ${values.rounds}`);
  process.exit(2);
}
const isWanted = (name: string): boolean =>
  positionals.length === 0 || positionals.some((words) => name.includes(words));

process.on("exit", cleanUp);
process.on("SIGINT", () => process.exit(130)).on("SIGTERM", () => process.exit(143));

const { SPDK_BIN, HTSIM_BIN } = process.env;
const pinning = canPin ? "each end pinned to a core" : "not pinned";
printMachine();
console.log(`Medians of ${rounds} interleaved rounds; ${pinning}.`);
if (!SPDK_BIN) console.log("Set SPDK_BIN to compare with SPDK.");
if (!HTSIM_BIN) console.log("Set HTSIM_BIN to compare with htsim.");

const tcpTables = SPDK_BIN
  ? [tcpAgainstSpdk, imageAgainstSpdk, coldImageAgainstSpdk].map((tableFor) => tableFor(SPDK_BIN))
  : [TCP_ALONE];
const incastTables = HTSIM_BIN ? [incastAgainstHtsim(HTSIM_BIN)] : [];

for (const table of [...tcpTables, PCIE, FABRICS, SIMULATOR, ...incastTables]) {
  const rows = table.rows.filter(({ name }) => isWanted(`${table.name}: ${name}`));
  const headings = table.columns.map(([heading]) => heading);
  if (rows.length > 0) printHeading([table.name, ...headings, "verdict"]);
  for (const row of rows) {
    const { cells, missed } = await measureRow(table, row, rounds);
    const isJudged = Object.keys(row.floors ?? {}).length > 0 && !cells.includes("-");
    printRow([row.name, ...cells, missed.join("; ") || (isJudged ? "ok" : "-")]);
    if (missed.length > 0) process.exitCode = 1;
  }
}
if (isWanted("scaling")) {
  printHeading(SIMULATED_SCALING_COLUMNS);
  for (const { cells, missed } of measureSimulatedScaling(rounds)) {
    printRow([...cells, missed.join("; ") || "ok"]);
    if (missed.length > 0) process.exitCode = 1;
  }
}
if (isWanted("pieces")) {
  printHeading(["piece", "ns", "error"]);
  for (const row of measurePieces()) printRow(row);
}
