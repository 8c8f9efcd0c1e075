import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { scenarioSchemaOf } from "@nvmeof/config";
import { expect, test } from "vitest";
import { scenarioOf } from "../dist/index.js";

const pathOf = (page) => fileURLToPath(new URL(`../../../docs/${page}.md`, import.meta.url));
const textOf = (page) => readFileSync(pathOf(page), "utf8");
const namesIn = (text) => [...text.matchAll(/`(.*?)`/g)].map(([, name]) => name);

/** The first two cells of each row that starts with a key such as `host.count`. */
const KEYS_AND_NEXT_CELL = /^\| (`\w+\.\w+`.*?) \|.*?\|/gm;

test("the manual has a row for each key of a scenario, and for no other", () => {
  const { shape } = scenarioSchemaOf({ stacks: ["kernel"], drives: ["flash"] });
  const keys = Object.entries(shape).flatMap(([section, kind]) =>
    // Sections whose entries the user names, such as `groups`, have no shape.
    Object.keys((kind.unwrap?.() ?? kind).shape ?? {}).map((key) => `${section}.${key}`),
  );
  const rows = (textOf("scenarios") + textOf("baselines")).matchAll(KEYS_AND_NEXT_CELL);
  expect([...rows].flatMap(([, cell]) => namesIn(cell)).sort()).toEqual(keys.sort());
});

test("the manual's defaults are the code's; `vitest --update` writes them", async () => {
  // A mirror has its defaults only once one of its keys is given.
  const [one, other] = ["gbps", "metres"].map((key) =>
    scenarioOf([{ key: `mirror.${key}`, text: "5" }]),
  );
  const defaults = { ...one, mirror: { metres: one.mirror.metres, gbps: other.mirror.gbps } };

  function defaultOf(key) {
    const [section, name] = key.split(".");
    const value = defaults[section][name];
    return typeof value === "string" ? `\`${value}\`` : String(value ?? "varies");
  }

  const written = textOf("scenarios").replace(KEYS_AND_NEXT_CELL, (_, cell) => {
    const values = namesIn(cell).map(defaultOf);
    return `| ${cell} | ${new Set(values).size === 1 ? values[0] : values.join(", ")} |`;
  });
  await expect(written).toMatchFileSnapshot(pathOf("scenarios"));
});
