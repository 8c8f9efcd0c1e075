/** The conformance suite's results as JUnit's XML, which CI servers show. */

import { type CheckReport, type CheckResult, familyOf } from "@nvmeof/check";
import { groupedBy } from "@nvmeof/wire";
import { type Content, type Markup, tag } from "../page/markup.js";

const NEWLINE: Markup = { source: "\n" };

const onLines = (items: readonly Content[]): Content => [
  NEWLINE,
  items.map((item) => [item, NEWLINE]),
];

/** Without this, a run that was cut short would look like one that passed. */
const INTERRUPTION = tag(
  "testsuite",
  { name: "run", tests: 1, failures: 0, errors: 1, skipped: 0 },
  tag(
    "testcase",
    { classname: "run", name: "run.finished" },
    tag("error", { message: "interrupted, so later checks are missing" }),
  ),
);

export function formatJunit({ checks, interrupted }: CheckReport): string {
  const suites = groupedBy(checks, ({ id }) => familyOf(id).name).map((own) =>
    tag(
      "testsuite",
      { name: familyOf(own[0].id).name, ...countsOf(own) },
      onLines(own.map(caseOf)),
    ),
  );
  if (interrupted) suites.push(INTERRUPTION);
  const errors = interrupted ? 1 : 0;
  const counts = { ...countsOf(checks), tests: checks.length + errors, errors };
  const all = tag("testsuites", { name: "nvmeof check", ...counts }, onLines(suites));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${all.source}\n`;
}

function countsOf(checks: readonly CheckResult[]): Record<string, number> {
  const count = (wanted: string): number => checks.filter(({ result }) => result === wanted).length;
  return { tests: checks.length, failures: count("fail"), errors: 0, skipped: count("skip") };
}

/** JUnit has no warnings, so one is a case that passes, with its text as the case's output. */
function caseOf({ id, title, rule, result, detail }: CheckResult): Markup {
  const text = onLines([`${result}: ${title}`, `rule: ${rule}`, ...detail.split("\n")]);
  const outcome =
    result === "fail"
      ? tag("failure", { message: rule }, text)
      : result === "skip"
        ? tag("skipped", { message: detail })
        : tag("system-out", {}, text);
  return tag("testcase", { classname: familyOf(id).name, name: id }, outcome);
}
