import { parseArgs } from "node:util";
import { printMachine } from "../printing.js";
import { crowd } from "./crowd.js";
import { scaling } from "./scaling.js";
import { soak } from "./soak.js";
import { type Way, WAYS } from "./ways.js";

const { values, positionals } = parseArgs({
  options: { minutes: { type: "string", default: "10" } },
  allowPositionals: true,
});
const minutes = Number(values.minutes);

const PARTS = [
  { name: "soak", run: (ways: readonly Way[]) => soak(ways, minutes) },
  { name: "crowd", run: crowd },
  { name: "scaling", run: scaling },
];

/** Those that the command line names, or else all. */
function chosenFrom<T extends { name: string }>(all: readonly T[]): readonly T[] {
  const named = all.filter(({ name }) => positionals.includes(name));
  return named.length > 0 ? named : all;
}

const names = [...PARTS, ...WAYS].map(({ name }) => name);
if (!(minutes > 0) || positionals.some((word) => !names.includes(word))) {
  console.error(`usage: npm run bench:load -- [${names.join(" | ")}]... [--minutes N]`);
  process.exit(2);
}
printMachine();
for (const { run } of chosenFrom(PARTS)) await run(chosenFrom(WAYS));
