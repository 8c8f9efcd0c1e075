import type { Draft } from "../draft.js";
import type { Job, LogKind } from "../job.js";
import type { Value } from "../value.js";

const MAX_PERCENTILES = 20;

export function readPercentiles(value: Value): number[] {
  const percentiles = [...new Set(value.text.split(":").map(Number))].sort((a, b) => a - b);
  if (!percentiles.every((percentile) => percentile > 0 && percentile <= 100)) {
    value.fail("expected percentiles above 0 and up to 100, such as 50:99:99.9");
  }
  if (percentiles.length > MAX_PERCENTILES) value.fail(`at most ${MAX_PERCENTILES} may be listed`);
  return percentiles;
}

export function readWindowValue(value: Value): Job["logWindowValue"] {
  if (value.text === "avg" || value.text === "max" || value.text === "both") return value.text;
  return value.flag() ? "max" : "avg";
}

/** Each may also be given by its number. */
export function readUnifiedReporting(value: Value): Job["unifiedReporting"] {
  const choices = ["none", "mixed", "both"] as const;
  return (/^\d$/.test(value.text) && choices[Number(value.text)]) || value.choice(choices);
}

/** An empty prefix stands for the job's name, which a later line may yet change. */
export const logReader =
  (kind: LogKind) =>
  (value: Value, { logs }: Draft): Partial<Draft> => ({
    logs: { ...logs, [kind]: { prefix: value.verbatim, origin: value.origin } },
  });
