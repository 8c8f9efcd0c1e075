// The public library. Every export is a promise to keep it working.

export type { CheckOptions, CheckReport, CheckResult } from "@nvmeof/check/results";
export type { HostOptions, StartOptions as TargetOptions, TraceOptions } from "@nvmeof/config";
export { compare, type CompareOptions, type Comparison } from "@nvmeof/experiment";
export type {
  DiscoveryChange,
  DiscoveryResult,
  RunOptions,
  RunResult,
  Zone,
} from "@nvmeof/host-runtime";
export type { CommandError } from "@nvmeof/initiator";
export type {
  CommandEvent,
  ConnectEvent,
  DisconnectEvent,
  RecordingSummary,
} from "@nvmeof/target-runtime";
export { check } from "./check.js";
export { connect, type Connection, type ConnectOptions } from "./connect.js";
export { discover, type DiscoverOptions } from "./discover.js";
export type { Namespace } from "./namespace.js";
export { runJobs } from "./run-jobs.js";
export {
  type Recording,
  startTarget,
  type Target,
  type TargetEvents,
  type Trace,
} from "./target.js";
