import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CATALOGUE } from "./src/catalogue.js";
import { judge } from "./src/verdict.js";

function verdictOn(report?: string, seen?: object) {
  const folder = mkdtempSync(join(tmpdir(), "nvmeof-verdict-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "nodev_tr_tcp/nvme"), { recursive: true });
  if (report) writeFileSync(join(folder, "nodev_tr_tcp/nvme/014"), report);
  if (seen) writeFileSync(join(folder, "target.json"), JSON.stringify(seen));
  return judge("nvme/014", { write: 2, flush: 1 }, folder);
}

const PASSED = "runtime\t2.5s\nstatus\tpass\n";
const SEEN = { write: 3, flush: 1, identify: 9 };

test("a test passes if blktests says so and the target saw it", () => {
  expect(verdictOn(PASSED, SEEN)).toEqual({
    result: "pass",
    detail: "3 write, 1 flush",
    seconds: 2.5,
  });
});

test.each([
  ["missing from blktests' report", undefined, SEEN],
  ["not run", "status\tnot run\n", SEEN],
  ["blktests found fault with its dmesg", "status\tfail\nreason\tdmesg\n", SEEN],
  ["the target saw 0 write, and should see 2", PASSED, undefined],
  ["the target saw 0 flush, and should see 1", PASSED, { write: 2, "flush:internal-error": 1 }],
])("a test fails: %s", (detail, report, seen) => {
  expect(verdictOn(report, seen)).toMatchObject({ result: "FAIL", detail });
});

test("every test that is ours to pass must show something to the target", () => {
  const unwatched = Object.entries(CATALOGUE).filter(
    ([, { excuse, sees }]) => typeof excuse !== "string" && Object.keys(sees).length === 0,
  );
  expect(unwatched).toEqual([]);
});
