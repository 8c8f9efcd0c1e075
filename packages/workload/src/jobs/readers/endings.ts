import type { ErrorKind, SteadyCriterion } from "../job.js";
import type { Value } from "../value.js";

const EVERY_KIND = ["read", "write", "verify"] as const;
const ERROR_KINDS = {
  none: [],
  read: ["read"],
  write: ["write"],
  io: ["read", "write"],
  verify: ["verify"],
  all: EVERY_KIND,
  0: [],
  1: EVERY_KIND,
} as const;

export function readErrorKinds(value: Value): readonly ErrorKind[] {
  const names = Object.keys(ERROR_KINDS) as (keyof typeof ERROR_KINDS & string)[];
  return value.text.split(",").flatMap((name) => ERROR_KINDS[value.choice(names, name.trim())]);
}

/** A failed command has no errno of its own here, so any list stands for all of its kind. */
export function readIgnoredErrors(value: Value): ErrorKind[] {
  const lists = value.text.split(",").map((list) => list.trim());
  if (lists.length > EVERY_KIND.length || !lists.every((list) => /^[-\w:]*$/.test(list))) {
    value.fail("expected errors for read, write and verify, such as EIO,EIO:ENOSPC");
  }
  return EVERY_KIND.filter((_, index) => lists[index]);
}

export function readSteadyCriterion(value: Value): SteadyCriterion {
  const [name = "", limitText = ""] = value.text.split(/\s*:\s*(.*)/);
  const kind = value.choice(["iops", "iops_slope", "bw", "bw_slope", "lat", "lat_slope"], name);
  const measure = kind.replace("_slope", "") as SteadyCriterion["measure"];
  const isPercent = limitText.endsWith("%");
  if (limitText === "") value.fail(`a limit must follow, as in ${kind}:2%`);
  const limit =
    isPercent || /^[\d.]+$/.test(limitText)
      ? value.decimal(0, Number.MAX_SAFE_INTEGER, limitText.replace(/\s*%$/, ""))
      : measure === "lat"
        ? value.durationNs(limitText, 1)
        : value.bytes(limitText);
  return { measure, isSlope: kind.endsWith("slope"), limit, isPercent };
}
