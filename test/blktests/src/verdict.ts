/** Judges one test by what blktests reported and by what the target saw. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Sightings } from "./catalogue.js";
import { SIGHTINGS_FILE } from "./layout.js";

export interface Verdict {
  readonly result: "pass" | "FAIL" | "excused";
  readonly detail: string;
  readonly seconds?: number;
}

/** blktests writes a file of `KEY<tab>VALUE` lines, in a folder named after the device. */
function reportOf(name: string, folder: string): Record<string, string> | undefined {
  const path = (existsSync(folder) ? readdirSync(folder) : [])
    .map((device) => join(folder, device, name))
    .find(existsSync);
  if (path === undefined) return undefined;
  const lines = readFileSync(path, "utf8").split("\n");
  return Object.fromEntries(lines.map((line) => line.split("\t") as [string, string]));
}

function sightingsIn(folder: string): Sightings {
  const path = join(folder, SIGHTINGS_FILE);
  return existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as Sightings) : {};
}

/** `folder` holds the results of this test alone. */
export function judge(name: string, sees: Sightings, folder: string): Verdict {
  const report = reportOf(name, folder);
  if (!report) return { result: "FAIL", detail: "missing from blktests' report" };
  const seconds = parseFloat(report.runtime ?? "0");
  if (report.status !== "pass") {
    const detail = report.reason ? `blktests found fault with its ${report.reason}` : "not run";
    return { result: "FAIL", detail, seconds };
  }

  const seen = sightingsIn(folder);
  const wanted = Object.entries(sees).map(([thing, least]) => ({
    text: `${seen[thing] ?? 0} ${thing}`,
    least,
    enough: (seen[thing] ?? 0) >= least,
  }));
  const lacking = wanted.find(({ enough }) => !enough);
  if (lacking) {
    const detail = `the target saw ${lacking.text}, and should see ${lacking.least}`;
    return { result: "FAIL", detail, seconds };
  }
  return { result: "pass", detail: wanted.map(({ text }) => text).join(", "), seconds };
}
