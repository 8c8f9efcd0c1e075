import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FAMILIES } from "@nvmeof/check";
import { expect, test } from "vitest";

const path = fileURLToPath(new URL("../../../docs/check.md", import.meta.url));
const TABLES = /(?<=<!-- prettier-ignore-start -->\n)[^]*?(?=<!-- prettier-ignore-end -->)/;

const rowOf = ({ id, severity, writes, rule }) =>
  `| \`${id}\`${writes ? " ✎" : ""} | ${severity} | ${rule.replaceAll("|", "\\|")} |\n`;
const tableOf = ({ title, checks }) =>
  `\n### ${title}\n\n| check | at worst | rule |\n| --- | --- | --- |\n${checks.map(rowOf).join("")}`;

test("the manual's tables are the code's; `vitest --update` writes them", async () => {
  const manual = readFileSync(path, "utf8");
  expect(manual).toMatch(TABLES);
  const written = manual.replace(TABLES, () => `${FAMILIES.map(tableOf).join("")}\n`);
  await expect(written).toMatchFileSnapshot(path);
});
