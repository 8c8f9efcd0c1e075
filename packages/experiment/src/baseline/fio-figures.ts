/** The figures of one of fio's entries, without those that cannot be true. */

import { NS_PER_MS, NS_PER_US } from "@nvmeof/wire";
import { countOf, type Entry, type FioDirection, type FioTimes } from "./fio-report.js";
import { type Directions, type Observed, totalOf } from "./run.js";

/** fio's last bucket, which holds every latency from 17 s up. */
const LAST_BUCKET_NS = 17e9;
/** The two means are rounded apart, so a true `clat` may be a little above `lat`. */
const ROUNDING = 1.02;

type TimeName = "lat" | "clat" | "slat";

function inNs(
  given: FioDirection,
  name: TimeName,
  of: (times: FioTimes) => number | undefined,
): number {
  return of(given[`${name}_ns`] ?? {}) ?? (of(given[name] ?? {}) ?? 0) * NS_PER_US;
}

const meanIn = (given: FioDirection, name: TimeName): number =>
  inNs(given, name, ({ mean }) => mean);

/** With `sqthread_poll`, some versions time `clat` from the start of the run. It is a part of `lat`. */
export function hasFaultyClat(given: FioDirection | undefined): boolean {
  if (!given?.iops) return false;
  // Without `lat`: the fault gives a mean of about half the run.
  const limitNs = ROUNDING * meanIn(given, "lat") || ((given.runtime || Infinity) * NS_PER_MS) / 4;
  return meanIn(given, "clat") > limitNs;
}

function observedOf(given: FioDirection | undefined): Observed | undefined {
  if (!given?.iops) return undefined;
  const { iops, bw = 0, bw_bytes = bw * 1024 } = given;
  const whole = (of: (times: FioTimes) => number | undefined): number | undefined => {
    const completionNs = hasFaultyClat(given) ? 0 : inNs(given, "clat", of);
    const ns = inNs(given, "lat", of) || (completionNs && completionNs + meanIn(given, "slat"));
    return ns > 0 && ns < LAST_BUCKET_NS ? ns : undefined;
  };
  return {
    iops,
    ioBytes: Math.round(bw_bytes / iops / 512) * 512,
    meanNs: whole(({ mean }) => mean),
    p99Ns: whole(
      ({ percentile = {} }) =>
        Object.entries(percentile).find(([percent]) => Number(percent) === 99)?.[1],
    ),
  };
}

/** The share of reads that the options ask for. Of the two options for a mix, the later wins. */
function readShareOf({ options }: Entry): number {
  const { rw = "read" } = options;
  if (!/^(randrw|rw|readwrite)\b/.test(rw)) return rw.includes("read") ? 1 : 0;
  const [name, text = "50"] =
    Object.entries(options).findLast(([key]) => /^rwmix(read|write)$/.test(key)) ?? [];
  const share = Math.min(Math.max(parseInt(text) || 0, 0), 100) / 100;
  return name === "rwmixwrite" ? 1 - share : share;
}

export const isUnified = ({ read, write, mixed }: Entry): boolean =>
  !read?.iops && !write?.iops && Boolean(mixed?.iops);

/** A unified report of a mix is split as its options say, and shows no latency for either half. */
export function directionsIn(entry: Entry): Directions {
  if (!isUnified(entry)) return { read: observedOf(entry.read), write: observedOf(entry.write) };
  const both = observedOf(entry.mixed)!;
  const shareOf = (share: number): Observed | undefined =>
    share === 1 ? both : share > 0 ? { iops: share * both.iops, ioBytes: both.ioBytes } : undefined;
  return { read: shareOf(readShareOf(entry)), write: shareOf(1 - readShareOf(entry)) };
}

/** Its reads and writes together. */
export function pooledIn(entry: Entry): Observed | undefined {
  const given = isUnified(entry) ? [entry.mixed] : [entry.read, entry.write];
  return totalOf(given.map(observedOf));
}

export const runtimeMsOf = ({ read, write, mixed }: Entry): number =>
  Math.max(...[read, write, mixed].map((each) => each?.runtime ?? 0));

/**
 * How many clones a job's entries stand for. `job_runtime` is their sum, so it also counts those of
 * any job that `group_reporting` joined to this one.
 */
export function clonesIn(entries: readonly [Entry, ...Entry[]]): number {
  if (entries.length > 1) return entries.length;
  const [entry] = entries;
  const timed = Math.round((entry.job_runtime ?? 0) / (runtimeMsOf(entry) || Infinity));
  return Math.max(countOf(entry.options.numjobs), entry.options.verify ? 1 : timed);
}
