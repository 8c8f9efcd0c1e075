/** Runs blktests against the target, and prints a table. See docs/blktests.md. */

import { existsSync, mkdtempSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { CATALOGUE, type Link, LINKS, type Test } from "./catalogue.js";
import { buildGuest, runInGuest, SHARE } from "./guest.js";
import { judge, type Verdict } from "./verdict.js";

const GROUPS = ["nvme", "zbd"];
const USAGE = `usage: BLKTESTS_DIR=CHECKOUT npm run test:blktests -- [LINK]... [TEST]...
  LINK  ${LINKS.join(", ")}; all unless given
  TEST  a group (${GROUPS.join(", ")}), a test such as zbd/004, or an nvme test's number; all unless given`;

function refuse(problem: string): never {
  console.error(`${problem}\n${USAGE}`);
  process.exit(2);
}

const checkout = resolve(process.env.INIT_CWD ?? "", process.env.BLKTESTS_DIR ?? "");
if (!GROUPS.every((group) => existsSync(join(checkout, "tests", group)))) {
  refuse("BLKTESTS_DIR must name a checkout of blktests");
}

/** A test that only the checkout has, or only the catalogue, is listed too, and fails. */
const inCheckout = GROUPS.flatMap((group) =>
  readdirSync(join(checkout, "tests", group))
    .filter((file) => /^\d{3}$/.test(file))
    .map((number) => `${group}/${number}`),
);
const everyName = [...new Set([...Object.keys(CATALOGUE), ...inCheckout])].sort();

function namesFor(word: string): string[] {
  const wanted = /^\d+$/.test(word) ? `nvme/${word.padStart(3, "0")}` : word;
  const found = everyName.filter((name) => name === wanted || name.startsWith(`${wanted}/`));
  return found.length > 0 ? found : refuse(`there is no link or test "${word}"`);
}

const words = process.argv.slice(2);
const isLink = (word: string): word is Link => LINKS.includes(word as Link);
const links = words.some(isLink) ? [...new Set(words.filter(isLink))] : LINKS;
const chosen = words.filter((word) => !isLink(word)).flatMap(namesFor);
const names = chosen.length > 0 ? [...new Set(chosen)] : everyName;

/** The verdict on a test that is not to be run. */
function verdictBeforehand(test: Test | undefined, link: Link): Verdict | undefined {
  if (!test) return { result: "FAIL", detail: "new to us: add it to catalogue.ts" };
  const { excuse, program } = test;
  const detail = typeof excuse === "string" ? excuse : excuse?.[link];
  if (detail !== undefined) return { result: "excused", detail };
  if (program === undefined || existsSync(join(checkout, "src", program))) return undefined;
  return { result: "excused", detail: `src/${program} has not been built in the checkout` };
}

/** Prints a row for each test as its verdict comes, and gives whether none failed. */
async function runOver(link: Link, folder: string): Promise<boolean> {
  const start = performance.now();
  const verdicts = new Map<string, Verdict>();
  const record = (name: string, verdict: Verdict): void => {
    verdicts.set(name, verdict);
    const time = verdict.seconds === undefined ? "" : `${verdict.seconds.toFixed(0)} s`;
    const cells = [link, name.padEnd(8), verdict.result.padEnd(7), time.padStart(5)];
    console.log([...cells, verdict.detail].join("  "));
  };
  const finish = (name: string): void =>
    record(name, judge(name, CATALOGUE[name]!.sees, join(folder, "results", name)));
  const waiting = (): string[] => names.filter((name) => !verdicts.has(name));

  for (const name of names) {
    const verdict = verdictBeforehand(CATALOGUE[name], link);
    if (verdict) record(name, verdict);
  }
  // The guest loads its drivers anew for the tests that are handed a disk, so they go last.
  const tests = waiting()
    .map((name) => [name, CATALOGUE[name]!] as const)
    .sort(([, a], [, b]) => Number(a.way !== "fabric") - Number(b.way !== "fabric"));
  if (tests.length > 0) {
    for await (const name of runInGuest({ checkout, link, tests, folder })) finish(name);
  }
  waiting().forEach(finish);

  const count = (result: Verdict["result"]): number =>
    [...verdicts.values()].filter((verdict) => verdict.result === result).length;
  const seconds = Math.round((performance.now() - start) / 1000);
  console.log(
    `${link}: ${count("pass")} passed, ${count("FAIL")} failed, ${count("excused")} excused, in ${seconds} s\n`,
  );
  return count("FAIL") === 0;
}

process.on("SIGTERM", () => process.exit(143));
buildGuest();
const run = mkdtempSync(join(SHARE, "run-"));
console.log(`Logs go to ${run}\n\nlink test      result    time  what the target saw, or why not`);
for (const link of links) {
  if (!(await runOver(link, join(run, link)))) process.exitCode = 1;
}
