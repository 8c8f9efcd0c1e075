// The public library. Every export is a promise to keep it working.

export type { HostOptions, StartOptions as TargetOptions } from "@nvmeof/config";
export { compare, type CompareOptions, type Comparison } from "@nvmeof/experiment";
export type { DiscoveryResult, RunOptions, RunResult } from "@nvmeof/host-runtime";
export type { CommandError } from "@nvmeof/initiator";
export { connect, type Connection, type ConnectOptions } from "./connect.js";
export { discover } from "./discover.js";
export type { Namespace } from "./namespace.js";
export { runJobs } from "./run-jobs.js";
export { startTarget, type Target } from "./target.js";
