import { NS_PER_MS, NS_PER_S } from "@nvmeof/wire";
import type { Draft } from "./draft.js";
import { SYNCHRONOUS_ENGINES } from "./engines.js";
import { directionsOf, type Job, type LatencyTarget, perDirection, RW_MODES } from "./job.js";
import { isAbsolute, refuse } from "./setting.js";

const DEFAULT_SEED = 0x89;
const MAX_STEADY_SAMPLES = 86_400;

/** A relative filename lies in the directory, and a directory alone is a name too. */
function filenamesOf({ filenames, directories }: Draft): readonly string[] {
  const [directory] = directories;
  if (filenames.length === 0) return [...new Set(directories)];
  if (directory === undefined) return [...new Set(filenames)];
  const folder = directory.replace(/\/?$/, "/");
  return [...new Set(filenames)].map((name) =>
    isAbsolute(name) || name.includes("=") ? name : folder + name,
  );
}

function latencyTargetOf(draft: Draft, notes: Set<string>): LatencyTarget | undefined {
  const { latencyTargetNs: targetNs, latencyRun: isEndless, runtimeNs, iodepth } = draft;
  if (targetNs === 0) return undefined;
  const windowNs = draft.latencyWindowNs || NS_PER_S;
  // The depth doubles until it fails, and then the gap is halved.
  const mostTrials = 2 * Math.ceil(Math.log2(iodepth)) + 2;
  const trialNs = Math.min(windowNs, Math.ceil(runtimeNs / mostTrials) || Infinity);
  if (trialNs < windowNs) {
    const ms = Math.ceil(trialNs / NS_PER_MS);
    notes.add(`latency_target tries each depth for ${ms} ms, so that the search fits runtime`);
  }
  const percentile = draft.latencyPercentile;
  return { targetNs, percentile, windowNs, trialNs, trialIos: draft.ioLimit, isEndless };
}

/** What written buffers hold. Data that is to compress, or not to repeat, is made for each write. */
function dataOf(draft: Draft): Pick<Job, "compressPercent" | "refillBuffers"> {
  const { compressPercent: asked, zeroBuffers, filler, refillBuffers, dedupePercent } = draft;
  const compressPercent = asked || (zeroBuffers || filler ? 100 : 0);
  const isFixed = compressPercent === 100;
  return {
    compressPercent,
    refillBuffers: !isFixed && (refillBuffers || asked + dedupePercent > 0),
  };
}

function verificationOf(
  draft: Draft,
): Pick<Job, "verify" | "verifyHeaders" | "verifyBatch" | "verifyPattern"> {
  const { verifyPattern, verifyMethod = verifyPattern ? "on" : "off" } = draft;
  const isPattern = verifyMethod === "pattern" || verifyMethod === "pattern_hdr";
  const intervalBytes = draft.patternIntervalBytes;
  if (isPattern && !verifyPattern) {
    refuse(draft, `verify=${verifyMethod} needs verify_pattern, such as verify_pattern=0xdeadbeef`);
  }
  if (verifyMethod === "off" && draft.verifyOnly) {
    refuse(draft, "verify_only needs verify, such as verify=crc32c");
  }
  return {
    verify: isPattern ? "on" : verifyMethod,
    verifyPattern:
      verifyPattern && intervalBytes > 0 ? { ...verifyPattern, intervalBytes } : verifyPattern,
    verifyHeaders: verifyMethod !== "pattern",
    verifyBatch: draft.verifyBatch || draft.verifyBacklog,
  };
}

/** As in fio, a stride's zone is as long as what is moved in it, unless `zonerange` is given. */
function stridesOf(
  draft: Draft,
  notes: Set<string>,
): Pick<Job, "zoneRangeBytes" | "zoneSkipBytes"> {
  const { zoneMode, zoneBytes, zoneRangeBytes, zoneSkipBytes } = draft;
  if (zoneMode === "strided") return { zoneRangeBytes: zoneRangeBytes || zoneBytes, zoneSkipBytes };
  if (zoneMode === "zbd" && zoneSkipBytes > 0)
    refuse(draft, "zoneskip is not supported with zonemode=zbd");
  if (zoneMode === "none" && zoneRangeBytes + zoneSkipBytes > 0)
    notes.add("zonerange and zoneskip have no effect without zonemode=strided, as in fio");
  return { zoneRangeBytes: 0, zoneSkipBytes: 0 };
}

function settleDepth(job: Job, engine: string | undefined, notes: Set<string>): void {
  if (job.iodepth > 1 && engine === undefined) {
    notes.add("iodepth is honoured; with no ioengine named, fio would run at depth 1");
  } else if (job.iodepth > 1 && SYNCHRONOUS_ENGINES.includes(engine!)) {
    notes.add(`ioengine=${engine!} is synchronous, so the depth is 1; libaio honours iodepth`);
    job.iodepth = 1;
  }
}

function settleLength(job: Job, notes: Set<string>): void {
  if (job.rampBytes > 0 && (job.rampNs > 0 || job.latencyTarget)) {
    refuse(
      job,
      `ramp_size cannot go with ${job.rampNs > 0 ? "ramp_time" : "latency_target"}; remove one`,
    );
  }
  if (job.timeBased && job.runtimeNs === 0) {
    notes.add("time_based has no effect without runtime");
    job.timeBased = false;
  }
  if (job.timeBased && job.ioLimit > 0) {
    notes.add("number_ios does not end a time_based job, as in fio");
    job.ioLimit = 0;
  }
  if (!job.steadyCriterion) return;
  const samples = Math.floor(job.steadyDurationNs / Math.max(job.steadyIntervalNs, 1));
  if (job.steadyIntervalNs < NS_PER_MS || samples > MAX_STEADY_SAMPLES) {
    refuse(job, `ss_dur may hold ${MAX_STEADY_SAMPLES} intervals, each of at least 1 ms`);
  }
  if (samples === 0) {
    notes.add("steadystate has no effect without an ss_dur of at least one interval");
    job.steadyCriterion = undefined;
  }
}

function settleRandomMap(job: Job, notes: Set<string>): void {
  if (job.distribution) job.randomMap = false;
  const realigned = directionsOf(job).some(
    (direction) => ![0, job.sizes[direction].minBytes].includes(job.alignBytes[direction]),
  );
  if (realigned && job.randomMap && RW_MODES[job.rw].random) {
    notes.add("a blockalign other than the block size implies norandommap, as in fio");
    job.randomMap = false;
  }
}

/** Settles what the options mean together. */
export function finishDraft(draft: Draft, notes: Set<string>): Job {
  const { bs, bsrange, bssplit, engine, distribution, ...shared } = draft;
  const filenames = filenamesOf(draft);
  const namesFiles = draft.filenames.length > 0;
  const logs = Object.entries(draft.logs).map(
    ([kind, { prefix, origin }]) => [kind, { prefix: prefix || draft.name, origin }] as const,
  );
  const job: Job = {
    ...shared,
    ...dataOf(draft),
    ...verificationOf(draft),
    ...stridesOf(draft, notes),
    distribution:
      distribution?.kind === "sequence"
        ? { ...distribution, isStrided: draft.sequenceStrides }
        : distribution,
    filenames,
    namesFiles,
    fileCount: namesFiles || filenames.length > 1 ? filenames.length : draft.fileCount,
    sizes: perDirection((direction) => bssplit[direction] ?? bsrange[direction] ?? bs[direction]),
    seed: draft.seed ?? (draft.randomRepeat ? DEFAULT_SEED : undefined),
    thinkAfterIos: draft.thinkAfterIos || Number(draft.thinkAfterNs === 0),
    latencyTarget: latencyTargetOf(draft, notes),
    continuesOn: [...draft.continuesOn, ...draft.ignoredErrors],
    endFsync: draft.endFsync || draft.fsyncOnClose || draft.endSyncfs,
    durableWrites: draft.durableWrites || draft.writeFua,
    logs: Object.fromEntries(logs),
  };
  settleDepth(job, engine, notes);
  settleLength(job, notes);
  settleRandomMap(job, notes);
  if (job.logsIssueTime && !(job.logs.lat && job.logsOffsets)) {
    refuse(job, "log_issue_time needs write_lat_log and log_offset=1");
  }
  if (job.logs.hist && job.histogramWindowNs === 0) {
    notes.add("write_hist_log stays empty without log_hist_msec, as in fio");
  }
  return job;
}
