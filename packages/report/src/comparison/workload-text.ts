/** What a job does, in a line. */

import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow, JobSummary } from "@nvmeof/experiment";
import { counted } from "../counted.js";
import { isModelled } from "./contests.js";
import { quantityOf, rateText, sizeText } from "./units.js";
import { compact, listed, percent, rangeText } from "./words.js";

/** The jobs of a larger reporting group are described by what they come to together. */
const MAX_JOBS_DESCRIBED = 3;

/** The fio options that decide each part of a description. */
const OPTIONS = {
  log: /^(read_iolog|replay_\w+)$/,
  mix: /^(rw|readwrite|rwmixread|rwmixwrite)$/,
  order: /^(rw|readwrite|percentage_random)$/,
  size: /^(bs|blocksize|bsrange|blocksize_range|bssplit)$/,
  depth: /^(iodepth|ioengine|latency_target)$/,
  threads: /^numjobs$/,
  rate: /^(rate|rate_iops)$/,
  flushes: /^(fsync|fdatasync)$/,
};

type Parts = Partial<Record<keyof typeof OPTIONS, string | false>>;

function mixText(readShare: number, others = "writes"): string {
  if (readShare === 0) return others;
  return readShare === 1 ? "reads" : `${percent(readShare)} reads`;
}

/** A rate for each direction overrules `rwmixread`, so a mix that no result comes near is not believed. */
function overruledMixText(readShare: number, rows: readonly ComparisonRow[]): string | undefined {
  const mixes = rows.filter(({ read, write }) => read.iops > 0 && write.iops > 0);
  const shareOf = ({ read, iops }: ComparisonRow): number => read.iops / iops;
  // Chance moves a share of n I/Os by a standard deviation of at most 0.5 / √n. This allows four.
  const isNear = (row: ComparisonRow): boolean =>
    Math.abs(shareOf(row) - readShare) <= 2 / Math.sqrt(row.ios);
  if (mixes.length === 0 || mixes.some(isNear)) return undefined;
  return `${rangeText(mixes.map(shareOf), percent)} reads`;
}

/** `rows` are the results that count this job and no other. */
function partsOfJob(job: JobSummary, rows: readonly ComparisonRow[]): Parts {
  const { rw, blockBytes, blockRangeBytes = [], numjobs, rateIops, rateBytesPerSecond } = job;
  const rate = rateIops
    ? `${compact(rateIops * numjobs)} IOPS`
    : rateBytesPerSecond && rateText(rateBytesPerSecond * numjobs);
  const readShare = job.readPercent / 100;
  const changes = ["trim", "write"].filter((each) => rw.includes(each)).map((each) => `${each}s`);
  const { replay } = job;
  return {
    log:
      !!replay &&
      `a log of ${compact(replay.ios)} I/O${replay.ios > 1 ? "s" : ""} ${replay.timed ? "at its own times" : "at full speed"}`,
    mix: overruledMixText(readShare, rows) ?? mixText(readShare, listed(changes) || undefined),
    size: blockBytes ? sizeText(blockBytes) : blockRangeBytes.map(sizeText).join(" to "),
    order: rw.startsWith("rand") ? "random" : "sequential",
    flushes: !!job.flushes && "flushed",
    depth: `depth ${job.iodepth}`,
    threads: numjobs > 1 && `${numjobs} threads`,
    rate: !!rate && `at most ${rate} a host`,
  };
}

/** What the figures alone show. */
function partsOfRow({ iops, bytesPerSecond, read }: ComparisonRow): Parts {
  return { mix: mixText(read.iops / iops), size: `${sizeText(bytesPerSecond / iops)} on average` };
}

/** Such as "depth 1 to 64", for a key that a sweep or the candidates change. */
function spanText(key: string, rows: readonly ComparisonRow[]): string {
  const quantity = quantityOf(key);
  const values = rows.map((row) => settingsOf(row)[key]);
  const texts = [...new Set(values.map((each) => each !== undefined && quantity.text(each)))];
  if (texts.includes(false)) return `${quantity.name} by candidate`;
  const isRange = texts.length > 2 && texts.every((text) => /^\d/.test(String(text)));
  const span = isRange ? `${texts[0]!} to ${texts.at(-1)!}` : listed(texts.map(String));
  return quantity.where(span).replace(/^\w+ /, "");
}

const settingsOf = (row: ComparisonRow): ComparisonRow["point"] => ({
  ...row.point,
  ...(isModelled(row) && row.set),
});

function hostsText(rows: readonly ComparisonRow[]): string | false {
  const counts = rows.flatMap((row) => (isModelled(row) && row.hosts) || []).sort((a, b) => a - b);
  const [fewest, most = 1] = [counts[0], counts.at(-1)];
  return most > 1 && `on ${fewest === most ? "" : `${fewest!} to `}${counted(most, "host")}`;
}

/**
 * Such as "70% reads, 8 KiB, random, depth 16, on 16 hosts". `job` is that of some results. Empty if
 * nothing is known of it.
 */
export function workloadText(comparison: Comparison, job: string): string {
  const results: readonly ComparisonRow[] = comparison.results;
  const rows = results.filter((row) => row.job === job);
  const jobs = comparison.jobs?.filter(({ group }) => group === job) ?? [];
  const isListed = jobs.length > 0 && jobs.length <= MAX_JOBS_DESCRIBED;
  const working = rows.filter(({ iops }) => iops > 0).slice(0, 1);
  const described = isListed
    ? jobs.map((each) => partsOfJob(each, jobs.length === 1 ? rows : []))
    : working.map(partsOfRow);
  // What a sweep or a candidate changes is not true of all rows, so its values are given instead.
  const varied = [...new Set(rows.flatMap((row) => Object.keys(settingsOf(row))))].filter((key) =>
    Object.values(OPTIONS).some((options) => options.test(key)),
  );
  const isFixed = (part: string): boolean =>
    !varied.some((key) => OPTIONS[part as keyof Parts].test(key));
  const texts = described.map((parts) =>
    Object.entries(parts)
      .flatMap(([part, text]) => (isFixed(part) && text) || [])
      .join(", "),
  );
  return [
    jobs.length > MAX_JOBS_DESCRIBED && `${jobs.length} jobs together`,
    [...new Set(texts)].filter(Boolean).join("; with "),
    ...varied.map((key) => spanText(key, rows)),
    hostsText(rows),
  ]
    .filter(Boolean)
    .join(", ");
}

/** A job's name, and what it does. */
export const jobLine = (comparison: Comparison, job: string): string =>
  [job, workloadText(comparison, job)].filter(Boolean).join(": ");
