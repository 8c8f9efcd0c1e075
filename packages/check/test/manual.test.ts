import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FAMILIES } from "@nvmeof/check";
import { expect, test } from "vitest";

const path = fileURLToPath(new URL("../../../docs/check.md", import.meta.url));
const TABLE = /(?<=<!-- prettier-ignore-start -->\n)[^]*?(?=<!-- prettier-ignore-end -->)/;

const nameOf = ({ id, writes }) => `\`${id.split(".")[1]}\`${writes ? " ✎" : ""}`;
const rowOf = ({ name, title, checks }) =>
  `| \`${name}\` | ${title} | ${checks.map(nameOf).join(", ")} |\n`;

test("the manual's table is the code's; `vitest --update` writes it", async () => {
  const manual = readFileSync(path, "utf8");
  expect(manual).toMatch(TABLE);
  const table = `| family | subject | checks |\n| --- | --- | --- |\n${FAMILIES.map(rowOf).join("")}`;
  await expect(manual.replace(TABLE, () => table)).toMatchFileSnapshot(path);
});
