import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { OPTION_ALIASES, OPTIONS } from "../dist/jobs/option-table.js";

const path = fileURLToPath(new URL("../../../docs/workloads.md", import.meta.url));
const manual = readFileSync(path, "utf8");

/** The rows of the first table under a heading. */
const rowsUnder = (heading: string): RegExp =>
  new RegExp(`(?<=\\n### ${heading}\\n[^|]*\\|.*\\n\\|.*\\n)(\\|.*\\n)+`);

function rowsFor(treatment: string): string {
  const options = OPTIONS.filter((option) => option.treatment === treatment);
  return [...new Set(options.map(({ reason }) => reason))]
    .map((because) => {
      const names = options
        .filter(({ reason }) => reason === because)
        .map(({ name, harmlessValue: value }) => `\`${value ? `${name}=${value}` : name}\``);
      return `| ${names.join(", ")} | ${because} |\n`;
    })
    .join("");
}

test("the manual has a remark for each honoured option", () => {
  const firstCells = rowsUnder("Honoured")
    .exec(manual)![0]
    .match(/^\|.*?\|/gm)!
    .join();
  const listed = [...firstCells.matchAll(/`(.*?)`/g)].map(([, name]) => name);
  const honoured = OPTIONS.filter(({ treatment }) => treatment === "honoured");
  expect(listed.sort()).toEqual(honoured.map(({ name }) => name).sort());
});

test("the manual's other tables are the code's; `vitest --update` writes them", async () => {
  const aliases = Object.entries(OPTION_ALIASES).map(([a, name]) => `| \`${a}\` | \`${name}\` |\n`);
  const written = manual
    .replace(rowsUnder("Ignored"), rowsFor("ignored"))
    .replace(rowsUnder("Refused"), rowsFor("refused"))
    .replace(rowsUnder("Aliases"), aliases.join(""));
  for (const heading of ["Ignored", "Refused", "Aliases"])
    expect(manual).toMatch(rowsUnder(heading));
  await expect(written).toMatchFileSnapshot(path);
});

test("no option is in the table twice", () => {
  expect(new Set(OPTIONS.map(({ name }) => name)).size).toBe(OPTIONS.length);
});
