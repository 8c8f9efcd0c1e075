import { didYouMean, nearest, type Task, UsageError } from "@nvmeof/wire";
import { CHECKS, FAMILIES } from "./catalogue.js";
import type { Check } from "./check.js";
import { admits, findSubject, type SubjectRequest } from "./find-subject.js";
import type { Probe } from "./probe.js";
import type { CheckReport, CheckResult } from "./results.js";
import { runCheck } from "./run-check.js";

/** After this many failures in a row, the target is asked whether it is still there. */
const FAILURES_BEFORE_ASKING = 3;
const GONE = "the target has stopped taking connections";

/** The checks that these IDs and families name, in the catalogue's order. With none, all of them. */
export function chooseChecks(only: readonly string[] = []): readonly Check[] {
  const given: unknown = only;
  if (!Array.isArray(given) || given.some((name) => typeof name !== "string")) {
    throw new UsageError("`only` must be a list of checks and families");
  }
  const families = FAMILIES.map(({ name }) => name);
  const names = [...families, ...CHECKS.map(({ id }) => id)];
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const advice = didYouMean(unknown, nearest(unknown, names) ? names : families);
    throw new UsageError(`there is no check or family "${unknown}"; ${advice}`);
  }
  if (only.length === 0) return CHECKS;
  return CHECKS.filter(({ id }) => only.some((name) => id === name || id.startsWith(`${name}.`)));
}

/** One run of some checks against one target, one after another. */
export class Suite {
  readonly #request: SubjectRequest;
  readonly #checks: readonly Check[];
  #probe: Probe | undefined;
  #isStopped = false;

  constructor(request: SubjectRequest, checks: readonly Check[]) {
    this.#request = request;
    this.#checks = checks;
  }

  *run(onResult?: (result: CheckResult) => void): Task<CheckReport> {
    let subject = yield* findSubject(this.#request);
    const checks: CheckResult[] = [];
    let failures = 0;
    for (const check of this.#checks) {
      if (this.#isStopped) break;
      const result = yield* runCheck(subject, check, (probe) => (this.#probe = probe));
      checks.push(result);
      onResult?.(result);
      if (result.result !== "skip") failures = result.result === "fail" ? failures + 1 : 0;
      if (failures < FAILURES_BEFORE_ASKING) continue;
      failures = 0;
      // Otherwise each check that is left would wait out its time, only to say the same.
      const approach = { discovery: typeof subject.subsystem === "string" };
      if (!(yield* admits(subject, approach)))
        subject = { ...subject, subsystem: GONE, discovery: GONE };
    }
    return this.#isStopped ? { checks, interrupted: true } : { checks };
  }

  /** The check that is running ends before its next command, and undoes what it has changed. */
  stop(): void {
    this.#isStopped = true;
    this.#probe?.stop();
  }
}
