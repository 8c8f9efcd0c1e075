import { readFileSync } from "node:fs";
import { expect, it } from "vitest";

const PAGES = ["target", "namespaces", "zoned-namespaces", "security", "faults"];

const textOf = (name) => readFileSync(new URL(`../../../docs/${name}`, import.meta.url), "utf8");
const keysIn = (node) => [
  ...Object.keys(node.properties ?? {}),
  ...Object.values(node).flatMap((inner) => (inner instanceof Object ? keysIn(inner) : [])),
];

it("the manual names each key of a target's file, as there or as on the command line", () => {
  const manual = PAGES.map((page) => textOf(`${page}.md`)).join();
  const keys = new Set(keysIn(JSON.parse(textOf("target.schema.json"))));
  const missing = [...keys].filter((key) => {
    const dashed = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    return !manual.includes(`\`${key}\``) && !manual.includes(`\`${dashed}\``);
  });
  expect(missing).toEqual(["$schema"]);
});
