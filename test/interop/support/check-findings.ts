/** `nvmeof check` against Linux's target. The manual's table is the list of what it must find. */

import { readFileSync } from "node:fs";
import { CHECKS } from "@nvmeof/check";
import { expect } from "vitest";

const PAGE = new URL("../../../docs/check.md", import.meta.url);

/** Two clients that between them run each check once, and with no more leave than it needs. */
export function wholeSuite(url: string) {
  const writers = CHECKS.filter(({ writes }) => writes).map(({ id }) => id);
  return {
    check: ["check", url, "--json"],
    "check-writes": ["check", url, "--json", "--allow-writes", `--only=${writers.join()}`],
  };
}

export function expectListedFindings(linux): void {
  const section = readFileSync(PAGE, "utf8")
    .split(/^### /m)
    .find((each) => each.startsWith("Findings in Linux"));
  const rows = [...section.matchAll(/^\| `([\w.-]+)`/gm)];
  const listed = rows.map(([, id]) => `${id} warn`);
  const checks = ["check", "check-writes"].flatMap((name) => linux.json(name).checks);
  const found = checks.filter(({ result }) => result === "warn" || result === "fail");
  const details = found.map(({ id, detail }) => `${id}\n${detail}`).join("\n\n");
  expect(found.map(({ id, result }) => `${id} ${result}`).sort(), details).toEqual(listed.sort());
  // Otherwise a suite that skipped all but its findings would do.
  expect(checks.filter(({ result }) => result === "pass").length).toBeGreaterThan(100);
}
