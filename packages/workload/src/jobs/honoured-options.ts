import { NS_PER_US } from "@nvmeof/wire";
import type { Draft } from "./draft.js";
import { readEngine } from "./engines.js";
import { readDistribution, readRw } from "./readers/access.js";
import { readPattern, readVerify } from "./readers/data.js";
import { readErrorKinds, readIgnoredErrors, readSteadyCriterion } from "./readers/endings.js";
import { readFilename, readFileService, readNames } from "./readers/files.js";
import { protectionReader, readProtectionChecks } from "./readers/protection.js";
import { REPLAY_OPTIONS } from "./readers/replay.js";
import {
  logReader,
  readPercentiles,
  readUnifiedReporting,
  readWindowValue,
} from "./readers/reports.js";
import {
  readBlockSize,
  readAmount,
  readFileSize,
  readSize,
  readSizeRange,
  readSplit,
} from "./readers/sizes.js";
import type { Value } from "./value.js";

/** NVMe's own bound, both on I/O queues and on the commands in one. */
const MAX_QUEUE_COUNT = 65535;
/** With more, a log's 1,856 buckets would not fall into whole groups. */
const MAX_COARSENESS = 6;

/** These times are in microseconds if they have no unit. */
const shortTimeNs = (value: Value, text = value.text): number => value.durationNs(text, NS_PER_US);

/** What each option that takes effect changes in a job. */
export const HONOURED_OPTIONS: Readonly<
  Record<string, (value: Value, before: Draft) => Partial<Draft>>
> = {
  name: (value) => ({ name: value.name() }),
  description: (value) => ({ description: value.verbatim }),
  filename: readFilename,
  directory: (value) => ({ directories: readNames(value) }),
  opendir: (value) => ({ directories: [value.name()] }),
  nrfiles: (value) => ({ fileCount: value.count(1) }),
  file_service_type: readFileService,
  create_only: (value) => ({ createOnly: value.flag() }),
  ioengine: (value) => ({ engine: readEngine(value) }),
  iodepth: (value) => ({ iodepth: value.count(1, MAX_QUEUE_COUNT) }),
  iodepth_low: (value) => ({ lowDepth: value.count() }),
  serialize_overlap: (value) => ({ serializeOverlap: value.flag() }),
  numjobs: (value) => ({ numjobs: value.count(1, MAX_QUEUE_COUNT) }),

  rw: readRw,
  rwmixread: (value) => ({ readPercent: value.percent() }),
  rwmixwrite: (value) => ({ readPercent: 100 - value.percent() }),
  bs: (value, { bs }) => ({ bs: value.perDirection(bs, (text) => readBlockSize(value, text)) }),
  bsrange: (value, { bsrange }) => ({
    bsrange: value.perDirection(bsrange, (text) => readSizeRange(value, text)),
  }),
  bssplit: (value, { bssplit }) => ({
    bssplit: value.perDirection(bssplit, (text) => readSplit(value, text)),
  }),
  ba: (value, { alignBytes }) => ({
    alignBytes: value.perDirection(alignBytes, (text) => value.bytes(text, 1)),
  }),
  norandommap: (value) => ({ randomMap: !value.flag() }),
  random_distribution: (value) => ({ distribution: readDistribution(value) }),
  random_sequence_stride: (value) => ({ sequenceStrides: value.flag() }),
  percentage_random: (value, { randomPercent }) => ({
    randomPercent: value.perDirection(randomPercent, (text) => value.percent(text)),
  }),
  randseed: (value) => ({ seed: value.seed() }),
  randrepeat: (value) => ({ randomRepeat: value.flag() }),

  size: (value) => ({ size: readSize(value) }),
  filesize: (value) => ({ fileBytes: readFileSize(value) }),
  offset: (value) => ({ offset: readAmount(value) }),
  offset_increment: (value) => ({ offsetIncrement: readAmount(value) }),
  offset_align: (value) => ({ offsetAlignBytes: value.bytes() }),
  io_size: (value) => ({ ioSize: readSize(value) }),
  number_ios: (value) => ({ ioLimit: value.count() }),
  loops: (value) => ({ loops: Math.max(1, value.count()) }),

  zonemode: (value) => ({ zoneMode: value.choice(["none", "strided", "zbd"] as const) }),
  zonesize: (value) => ({ zoneBytes: value.bytes() }),
  zonerange: (value) => ({ zoneRangeBytes: value.bytes() }),
  zoneskip: (value) => ({ zoneSkipBytes: value.bytes() }),
  zonecapacity: (value) => ({ zoneCapacityBytes: value.bytes() }),
  max_open_zones: (value) => ({ maxOpenZones: value.count() }),
  job_max_open_zones: (value) => ({ jobMaxOpenZones: value.count() }),
  ignore_zone_limits: (value) => ({ ignoresZoneLimits: value.flag() }),
  read_beyond_wp: (value) => ({ readsBeyondPointer: value.flag() }),
  zone_reset_threshold: (value) => ({ zoneResetThreshold: value.decimal(0, 1) }),
  zone_reset_frequency: (value) => ({ zoneResetFrequency: value.decimal(0, 1) }),

  runtime: (value) => ({ runtimeNs: value.durationNs() }),
  time_based: (value) => ({ timeBased: value.flag() }),
  ramp_time: (value) => ({ rampNs: value.durationNs() }),
  ramp_size: (value) => ({ rampBytes: value.bytes() }),
  startdelay: (value) => ({ startDelayNs: value.range((end) => value.durationNs(end)) }),
  rate: (value, { bytesPerSecond }) => ({
    bytesPerSecond: value.perDirection(bytesPerSecond, (text) => value.bytes(text)),
  }),
  rate_iops: (value, { iosPerSecond }) => ({
    iosPerSecond: value.perDirection(iosPerSecond, (text) => value.count(0, Infinity, text)),
  }),
  rate_process: (value) => ({ poisson: value.choice(["linear", "poisson"]) === "poisson" }),
  thinktime: (value) => ({ thinkNs: shortTimeNs(value) }),
  thinktime_blocks: (value) => ({ thinkAfterIos: value.count() }),
  thinktime_iotime: (value) => ({ thinkAfterNs: shortTimeNs(value) }),
  rate_ignore_thinktime: (value) => ({ rateIgnoresThinking: value.flag() }),
  flow: (value) => ({ flowWeight: value.count() }),
  flow_id: (value) => ({ flowId: value.count() }),
  latency_target: (value) => ({ latencyTargetNs: shortTimeNs(value) }),
  latency_window: (value) => ({ latencyWindowNs: shortTimeNs(value) }),
  latency_percentile: (value) => ({
    latencyPercentile: value.decimal(0, 100, value.text.replace(/\s*%$/, "")),
  }),
  latency_run: (value) => ({ latencyRun: value.flag() }),

  wait_for: (value) => ({ waitFor: value.name() }),
  exitall: (value) => ({ exitAll: value.flag() }),
  exitall_on_error: (value) => ({ exitAllOnError: value.flag() }),
  exit_what: (value) => ({ exitScope: value.choice(["group", "stonewall", "all"] as const) }),
  steadystate: (value) => ({ steadyCriterion: readSteadyCriterion(value) }),
  steadystate_duration: (value) => ({ steadyDurationNs: value.durationNs() }),
  steadystate_ramp_time: (value) => ({ steadyRampNs: value.durationNs() }),
  steadystate_check_interval: (value) => ({ steadyIntervalNs: value.durationNs() }),
  continue_on_error: (value) => ({ continuesOn: readErrorKinds(value) }),
  ignore_error: (value) => ({ ignoredErrors: readIgnoredErrors(value) }),
  max_latency: (value, { maxLatencyNs }) => ({
    maxLatencyNs: value.perDirection(maxLatencyNs, (text) => shortTimeNs(value, text)),
  }),
  rate_min: (value, { minBytesPerSecond }) => ({
    minBytesPerSecond: value.perDirection(minBytesPerSecond, (text) => value.bytes(text)),
  }),
  rate_iops_min: (value, { minIosPerSecond }) => ({
    minIosPerSecond: value.perDirection(minIosPerSecond, (text) => value.count(0, Infinity, text)),
  }),
  rate_cycle: (value) => ({ rateCycleNs: value.millisecondsNs(1) }),

  verify: (value) => ({ verifyMethod: readVerify(value) }),
  do_verify: (value) => ({ doVerify: value.flag() }),
  verify_only: (value) => ({ verifyOnly: value.flag() }),
  verify_fatal: (value) => ({ verifyFatal: value.flag() }),
  verify_pattern: (value) => ({ verifyPattern: readPattern(value) }),
  verify_pattern_interval: (value) => ({ patternIntervalBytes: value.bytes() }),
  verify_backlog: (value) => ({ verifyBacklog: value.count() }),
  verify_backlog_batch: (value) => ({ verifyBatch: value.count() }),
  trim_percentage: (value) => ({ trimPercent: value.percent() }),
  trim_verify_zero: (value) => ({ trimmedIsZero: value.flag() }),

  zero_buffers: (value) => ({ zeroBuffers: value.flag() }),
  refill_buffers: (value) => ({ refillBuffers: value.flag() }),
  buffer_pattern: (value) => ({ filler: readPattern(value) }),
  buffer_compress_percentage: (value) => ({ compressPercent: value.percent() }),
  buffer_compress_chunk: (value) => ({ compressChunkBytes: value.bytes() }),
  dedupe_percentage: (value) => ({ dedupePercent: value.percent() }),

  sync: (value) => ({
    durableWrites: /^d?sync$/.test(value.text) || (value.text !== "none" && value.flag()),
  }),
  writefua: (value) => ({ writeFua: value.flag() }),
  readfua: (value) => ({ durableReads: value.flag() }),
  fsync: (value) => ({ fsyncWrites: value.count() }),
  fdatasync: (value) => ({ fdatasyncWrites: value.count() }),
  end_fsync: (value) => ({ endFsync: value.flag() }),
  end_syncfs: (value) => ({ endSyncfs: value.flag() }),
  fsync_on_close: (value) => ({ fsyncOnClose: value.flag() }),

  pi_act: protectionReader((value) => ({ isLeftToController: value.flag() })),
  pi_chk: protectionReader(readProtectionChecks),
  apptag: protectionReader((value) => ({ applicationTag: value.count(0, 0xffff) })),
  apptag_mask: protectionReader((value) => ({ applicationMask: value.count(0, 0xffff) })),

  ...REPLAY_OPTIONS,
  write_iolog: (value, { logs }) => ({
    logs: { ...logs, io: { prefix: value.name(), origin: value.origin } },
  }),

  write_lat_log: logReader("lat"),
  write_bw_log: logReader("bw"),
  write_iops_log: logReader("iops"),
  write_hist_log: logReader("hist"),
  per_job_logs: (value) => ({ perJobLogs: value.flag() }),
  log_avg_msec: (value) => ({ logWindowNs: value.millisecondsNs() }),
  log_window_value: (value) => ({ logWindowValue: readWindowValue(value) }),
  log_issue_time: (value) => ({ logsIssueTime: value.flag() }),
  log_offset: (value) => ({ logsOffsets: value.flag() }),
  log_prio: (value) => ({ logsPriority: value.flag() }),
  log_unix_epoch: (value) => ({ logsUnixTime: value.flag() }),
  log_alternate_epoch: (value) => ({ logsUnixTime: value.flag() }),
  log_hist_msec: (value) => ({ histogramWindowNs: value.millisecondsNs() }),
  log_hist_coarseness: (value) => ({ histogramCoarseness: value.count(0, MAX_COARSENESS) }),

  stonewall: (value) => ({ stonewall: value.flag() }),
  new_group: (value) => ({ newGroup: value.flag() }),
  group_reporting: (value) => ({ groupReporting: value.flag() }),
  stats: (value) => ({ isReported: value.flag() }),
  unified_rw_reporting: (value) => ({ unifiedReporting: readUnifiedReporting(value) }),
  percentile_list: (value) => ({ percentiles: readPercentiles(value) }),
  slat_percentiles: (value) => ({ slatPercentiles: value.flag() }),
  clat_percentiles: (value) => ({ clatPercentiles: value.flag() }),
  lat_percentiles: (value) => ({ latPercentiles: value.flag() }),
  bwavgtime: (value) => ({ bandwidthWindowNs: value.millisecondsNs(1) }),
  iopsavgtime: (value) => ({ iopsWindowNs: value.millisecondsNs(1) }),
  kb_base: (value) => ({ kbBase: Number(value.choice(["1024", "1000"])) }),
};
