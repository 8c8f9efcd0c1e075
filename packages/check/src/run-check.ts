import { assert, ignoringFailure, NS_PER_S, sleep, type Task } from "@nvmeof/wire";
import type { Check } from "./check.js";
import { Breach, formatEvidence, NoAnswer, Skip } from "./evidence.js";
import { Probe, type Undo } from "./probe.js";
import type { CheckResult } from "./results.js";
import type { Subject } from "./subject.js";

/** A check that met more expectations than this shows only its last ones. */
const MAX_SHOWN = 3;
const UNDO_TRIES = 4;
/** Closing a connection does not call back a write that has reached the target's disk. */
const MAY_LAND_LATE = "if the target still carries this out, what it changes is not put back";

type Verdict = Pick<CheckResult, "result" | "detail">;

/** Runs one check on connections of its own, and undoes what it changed. `onProbe` gets the means to stop it. */
export function* runCheck(
  subject: Subject,
  check: Check,
  onProbe?: (probe: Probe) => void,
): Task<CheckResult> {
  const { id, title, rule, writes = false } = check;
  if (writes && !subject.allowWrites) {
    const detail = "it changes the target or could disturb other hosts, so it needs `allowWrites`";
    return { id, title, rule, result: "skip", detail };
  }
  const probe = new Probe(subject, writes);
  onProbe?.(probe);
  const leftovers: string[] = [];
  let verdict: Verdict;
  try {
    verdict = yield* judge(check, probe);
  } finally {
    yield* ignoringFailure(probe.cleanUp.run());
    for (const each of probe.undos)
      leftovers.push(...(yield* undoPatiently(subject, each, writes)));
  }
  // A detail may quote the target, which must not steer a terminal or spoil a file of XML.
  const detail = [verdict.detail, ...leftovers]
    .join("\n\n")
    .replace(/(?!\n)[\p{C}\p{Zl}\p{Zp}]/gu, "?");
  return { id, title, rule, result: leftovers.length > 0 ? "fail" : verdict.result, detail };
}

function* judge(check: Check, probe: Probe): Task<Verdict> {
  const { met, warnings } = probe;
  try {
    yield* check.run(probe);
    assert(met.length + warnings.length > 0, `${check.id} expects something`);
  } catch (error) {
    if (error instanceof NoAnswer) {
      const isOpen = error.isSilence && probe.undos.length > 0;
      return { result: "fail", detail: error.message + (isOpen ? `\n${MAY_LAND_LATE}` : "") };
    }
    if (error instanceof Breach) return { result: check.severity, detail: error.message };
    if (!(error instanceof Skip)) throw error;
    if (warnings.length === 0) return { result: "skip", detail: error.message };
  }
  const shown = warnings.length > 0 ? warnings.slice(0, MAX_SHOWN) : met.slice(-MAX_SHOWN);
  const detail = shown.map(formatEvidence).join("\n\n");
  return { result: warnings.length > 0 ? "warn" : "pass", detail };
}

/** What was saved is lost if this gives up, so a target that has stumbled gets time to recover. */
function* undoPatiently(subject: Subject, each: Undo, writes: boolean): Task<string[]> {
  for (let tries = 1; ; tries++) {
    const reasons = yield* undo(each, new Probe(subject, writes));
    if (reasons.length === 0 || tries === UNDO_TRIES) return reasons;
    yield* sleep(subject.platform.clock, tries * NS_PER_S);
  }
}

/** Gives the reason, if it could not be done. */
function* undo({ what, run }: Undo, probe: Probe): Task<string[]> {
  try {
    yield* run(probe);
    return [];
  } catch (error) {
    if (!(error instanceof Breach || error instanceof Skip)) throw error;
    return [`could not ${what}\n${error.message}`];
  } finally {
    yield* ignoringFailure(probe.cleanUp.run());
  }
}
