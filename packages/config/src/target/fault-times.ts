/** A fault's times: how long it lasts, a range of delays, and a retry delay. */

import { type FaultKind, type FaultRule, RETRY_DELAYS_MS } from "@nvmeof/controller";
import { NS_PER_MS, NS_PER_S, NS_PER_US, UsageError } from "@nvmeof/wire";

const NS_PER_UNIT = { us: NS_PER_US, ms: NS_PER_MS, s: NS_PER_S, m: 60 * NS_PER_S };

/** Which of the controller's retry delays this is, from 1 up. */
export function retryDelayOf(given: string | number): number {
  const wantedNs = durationOf(given);
  const index = RETRY_DELAYS_MS.findIndex((ms) => ms * NS_PER_MS === wantedNs);
  if (index >= 0) return index + 1;
  throw new UsageError(
    `a retry delay is one of the three that hosts are told of, 100ms, 1s or 10s, not "${given}"`,
  );
}

export function durationsOf(
  given: string | number,
  kind: FaultKind,
): Pick<FaultRule, "durationNs" | "longestNs"> {
  const [, from, to] = /^(\d[^-]*?) ?- ?(\d.*)$/.exec(String(given)) ?? [];
  if (from === undefined || to === undefined) return { durationNs: durationOf(given) };
  if (kind !== "delay") throw new UsageError(`only a delay's duration can be a range`);
  // In `1-5ms`, the one unit serves both ends.
  const lower = /\d$/.test(from) ? from + to.replace(/^[\d. ]+/, "") : from;
  const [durationNs, longestNs] = [nanosecondsIn(lower), nanosecondsIn(to)];
  if (durationNs <= longestNs && longestNs > 0) return { durationNs, longestNs };
  throw new UsageError(`a range of delays is two rising times, such as 100us-2ms, not "${given}"`);
}

/** NaN if the text is not a time. */
function nanosecondsIn(text: string): number {
  const [, digits, unit] = /^(\d+(?:\.\d+)?) ?(us|ms|s|m)$/.exec(text) ?? [];
  return Number(digits) * NS_PER_UNIT[unit as keyof typeof NS_PER_UNIT];
}

function durationOf(given: string | number): number {
  const ns = nanosecondsIn(typeof given === "number" ? `${given}ms` : given);
  if (ns > 0) return ns;
  throw new UsageError(`a duration is a time above zero, such as 50ms, 10s or 2m, not "${given}"`);
}
