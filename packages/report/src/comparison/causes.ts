/** Why a row does worse than its rival, from figures that the tables show. */

import type { ModelledRow } from "@nvmeof/experiment";
import { inFlightOf, isOfTime, type Measure } from "./measures.js";
import type { Placing } from "./ranking.js";

/** A figure explains a gap only if it is at least this many times the other row's. */
const NOTABLY = 1.1;
/** A leg is named as a cause if it has this share of the time that a row loses. */
const NOTABLE_LEG = 0.2;
/** Fewer repeats than this share of all frames take little from a link. */
const NOTABLE_REPEATS = 0.02;

export const LEGS = ["host", "network", "target", "ssd"] as const;
export type Leg = (typeof LEGS)[number];

export type Cause =
  /** It has run out of its `bottleneck`, and the rival has not. */
  | { readonly kind: "limit" }
  /** Both have, and it spends more CPU there, or repeats more frames, or neither. */
  | { readonly kind: "more-cpu"; readonly side: "host" | "target" }
  | { readonly kind: "more-repeats"; readonly share: number }
  | { readonly kind: "same-limit" }
  /** It asks for less: by a rate limit, with fewer I/Os in flight, or with smaller ones. */
  | { readonly kind: "lower-rate" | "shallower" | "smaller" }
  | { readonly kind: "slower"; readonly legs: readonly { leg: Leg; us: number }[] }
  | { readonly kind: "slower-flushes" }
  | { readonly kind: "unknown" };

const isLimited = ({ bottleneck }: ModelledRow): boolean =>
  bottleneck !== "queue-depth" && bottleneck !== "rate";

const repeatsOf = ({ counters }: ModelledRow): number =>
  counters.retransmits / counters.frames || 0;

/** A limit that both rows have is no reason by itself. */
function sharedLimitCause(row: ModelledRow, rival: ModelledRow): Cause {
  const side = (["host", "target"] as const).find((each) => row.bottleneck === `${each}-cpu`);
  if (side) {
    const costsMore = row.cpuUsPerIo[side] > NOTABLY * rival.cpuUsPerIo[side];
    return costsMore ? { kind: "more-cpu", side } : { kind: "same-limit" };
  }
  const share = repeatsOf(row);
  const repeatsMore = row.bottleneck !== "ssd" && share > repeatsOf(rival) + NOTABLE_REPEATS;
  return repeatsMore ? { kind: "more-repeats", share } : { kind: "same-limit" };
}

function timeCause(row: ModelledRow, rival: ModelledRow): Cause {
  const extra = LEGS.map((leg) => ({ leg, us: row.breakdownUs[leg] - rival.breakdownUs[leg] }))
    .filter(({ us }) => us > 0)
    .sort((a, b) => b.us - a.us);
  const total = extra.reduce((sum, { us }) => sum + us, 0);
  const legs = extra.filter(({ us }) => us >= NOTABLE_LEG * total);
  const isSlower = row.latencyUs.mean > rival.latencyUs.mean && legs.length > 0;
  return isSlower ? { kind: "slower", legs } : { kind: "unknown" };
}

export function causeOf(measure: Measure, { row, rival }: Placing): Cause {
  if (isLimited(row) && row.bottleneck !== rival.bottleneck) return { kind: "limit" };
  if (measure.name === "commit") {
    const lostUs = row.commitLatencyUs!.mean - rival.commitLatencyUs!.mean;
    const inWritesUs = row.latencyUs.mean - rival.latencyUs.mean;
    if (inWritesUs < NOTABLE_LEG * lostUs) return { kind: "slower-flushes" };
  }
  if (isOfTime(measure)) return timeCause(row, rival);
  if (isLimited(row)) return sharedLimitCause(row, rival);
  if (row.bottleneck === "rate" && !row.fallsBehind) return { kind: "lower-rate" };
  const sizeOf = ({ bytesPerSecond, iops }: ModelledRow): number => bytesPerSecond / iops;
  if (measure.name === "bandwidth" && sizeOf(rival) > NOTABLY * sizeOf(row))
    return { kind: "smaller" };
  if (inFlightOf(rival) > NOTABLY * inFlightOf(row)) return { kind: "shallower" };
  return timeCause(row, rival);
}
