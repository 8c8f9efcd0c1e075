export { ConnectedHost } from "./connected-host.js";
export { ConnectedNamespace, type NamespacePath, type Path } from "./connected-namespace.js";
export { discoverAll, type DiscoveryChange, type DiscoverySettings } from "./discover-all.js";
export { type Zone, type ZoneLayout, zoneLayoutOf, type ZoneQuery } from "./connected-zones.js";
export { type DiscoveryResult, recordOf } from "./discovery-record.js";
export { checkTls, findPaths, pathsIn } from "./find-paths.js";
export { findSubsystem } from "./find-subsystem.js";
export {
  type ControllerData,
  controllerDataOf,
  type NamespaceData,
  namespaceDataOf,
} from "./identify-json.js";
export { type Assignment, cloneCountOf, commandDepthOf, onlyJobs } from "./jobs/assignments.js";
export { namespacesFor, planForModel } from "./jobs/drive-layout.js";
export { describeRun, type DryRun } from "./jobs/dry-run.js";
export {
  type ExecutedRun,
  executeRun,
  type PreparedRun,
  prepareRun,
  type RunPlatform,
} from "./jobs/execute-run.js";
export { JobHost, type JobRunner } from "./jobs/job-host.js";
export { checkChoices } from "./jobs/nsid-choices.js";
export {
  type FileSettings,
  type FioOptions,
  jobInputOf,
  type JobOptions,
  MAX_THREADS,
  optionTextsOf,
  PROGRESS_MS,
  type RunProgress,
  type RunSettings,
  WORKLOAD_OPTION_NAMES,
  type WorkloadOptions,
} from "./jobs/options.js";
export { runPhases } from "./jobs/run-phases.js";
export {
  type RunOptions,
  type RunResult,
  runResultOf,
  type StatusOptions,
} from "./jobs/run-result.js";
export { checkStatusInterval } from "./jobs/status-timer.js";
export { withJobTarget } from "./jobs/spdk-filename.js";
export { dhchapOn, type HostLink, openPaths } from "./open-paths.js";
export type { DialRequest, DiskUse, HostPlatform, JobPlatform } from "./platform.js";
export type { RawCommand, RawIoOptions, RawResult } from "./raw-command.js";
