/** How soon the explorer answers a change, on the one-rack preset with its six transports. */

import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { startExplorer } from "@nvmeof/explorer";
import { median } from "./median.js";
import { printHeading, printMachine, printRow } from "./printing.js";

/** Each address is new to the explorer, which remembers what it has simulated. */
const CHANGES = {
  distance: ["100m", "2km", "10km", "80km", "200km"],
  depth: ["1", "2", "16", "32", "128"],
  size: ["8k", "16k", "64k", "128k", "1m"],
  reads: ["90", "70", "50", "30", "0"],
  hosts: ["1", "2", "8", "16", "32"],
  ethernet: ["10", "25", "50", "200", "400"],
};

const explorer = await startExplorer({ input: {}, settings: {} });
const url = new URL(explorer.url);

async function secondsFor(address: string): Promise<{ first: number; all: number }> {
  const startMs = performance.now();
  const elapsed = (): number => (performance.now() - startMs) / 1000;
  const { body } = await fetch(
    new URL(`/${url.searchParams.get("token")!}/results?${address}`, url),
  );
  let first: number | undefined;
  for await (const line of createInterface(Readable.fromWeb(body!)))
    if ("charts" in (JSON.parse(line) as { parts: object }).parts) first ??= elapsed();
  if (first === undefined) throw new Error(`${address} gave no result`);
  return { first, all: elapsed() };
}

printMachine();
printHeading(["change", "first result, median s", "slowest", "all results, median s", "slowest"]);
// The page's first load starts the threads.
await secondsFor("");
for (const [key, values] of Object.entries(CHANGES)) {
  const times = [];
  for (const value of values) times.push(await secondsFor(`${key}=${value}`));
  const columns = [times.map(({ first }) => first), times.map(({ all }) => all)];
  const figures = columns.flatMap((seconds) => [median(seconds), Math.max(...seconds)]);
  printRow([key, ...figures.map((seconds) => seconds.toFixed(2))]);
}
await explorer.close();
