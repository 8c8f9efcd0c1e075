import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { OPTION_ALIASES, OPTIONS } from "../src/jobs/option-table.js";

const manual = readFileSync(new URL("../../../docs/workloads.md", import.meta.url), "utf8");

/** Each code word in the first column of the table under a heading, with the cell beside it. */
function listedUnder(heading: string): string[][] {
  const section = manual.split(`\n### ${heading}\n`)[1]!.split("\n#")[0]!;
  return [...section.matchAll(/^\| (`.*?) *\| (.*?) *\|$/gm)]
    .flatMap(([, names, beside]) =>
      [...names!.matchAll(/`(.*?)`/g)].map(([, name]) => [name!, beside!.replaceAll("`", "")]),
    )
    .sort();
}

const inTable = (treatment: string): string[][] =>
  OPTIONS.filter((option) => option.treatment === treatment)
    .map(({ name, harmlessValue, reason = "" }) => [
      harmlessValue === undefined ? name : `${name}=${harmlessValue}`,
      reason,
    ])
    .sort();

test("the manual lists the honoured options", () => {
  const names = (rows: string[][]) => rows.map(([name]) => name).sort();
  expect(names(listedUnder("Honoured"))).toEqual(names(inTable("honoured")));
});

test("the manual lists the ignored and refused options, with their reasons", () => {
  expect(listedUnder("Ignored")).toEqual(inTable("ignored"));
  expect(listedUnder("Refused")).toEqual(inTable("refused"));
});

test("the manual lists the aliases", () => {
  expect(listedUnder("Aliases")).toEqual(Object.entries(OPTION_ALIASES).sort());
});

test("no option is in the table twice", () => {
  expect(new Set(OPTIONS.map(({ name }) => name)).size).toBe(OPTIONS.length);
});
