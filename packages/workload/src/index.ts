export type * from "./block-device.js";
export { RunHistory } from "./engine/history.js";
export {
  type Hosting,
  type PhaseResults,
  type RunningClones,
  startClones,
} from "./engine/start-clones.js";
export { type LogFile, type LogSink, logFilesOf } from "./rules/logs.js";
export { tieAmong } from "./engine/ties.js";
export type { ReadIolog } from "./iolog/log-reading.js";
export { loggedIopsOf } from "./iolog/replay.js";
export { IOLOG_HEADER, type IologLine, IologWriter } from "./iolog/writer.js";
export {
  changesData,
  flushes,
  keepsLoggedTimes,
  deviceCountOf,
  Direction,
  issues,
  DIRECTION_NAMES,
  directionsOf,
  isPaced,
  type Job,
  type JobProtection,
  largestIoBytes,
  type LogName,
  RW_MODES,
  type RwMode,
  smallestIoBytes,
} from "./jobs/job.js";
export { findOption, type OptionInfo, optionNames } from "./jobs/option-table.js";
export { fileNameOf, type HeldFile } from "./jobs/job-file.js";
export { type JobInput, type JobSet, type OptionText, readJobs } from "./jobs/read-jobs.js";
export { durationNsOf } from "./jobs/value.js";
export type { JobEnvironment } from "./jobs/setting.js";
export { type Clone, type Plan, planRun, type ReportEntry } from "./plan.js";
export { bytesNeeded } from "./regions.js";
export * from "./results/fio-json.js";
export {
  buildFioReport,
  type CpuUsage,
  type FinishedPhase,
  groupsOf,
  mergeResults,
  type ReportContext,
} from "./results/fio-report.js";
export { type Bins, bucketOf, Histogram, mergeBins, percentileOf } from "./results/histogram.js";
export type { DirectionResults, EntryResults } from "./results/recorder.js";
export { MAX_FAILURES, type Progress } from "./results/totals.js";
export { DiskZones } from "./zones/disk-zones.js";
