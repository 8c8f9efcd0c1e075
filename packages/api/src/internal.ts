// What the command line and the reports need beyond the public library.

export * from "./compare/index.js";
export { control } from "./configured/control.js";
export type { MethodName, ResultOf } from "./configured/control-methods.js";
export { formatEndpoint, parseEndpoint } from "./endpoint.js";
export { formatSize } from "./format-size.js";
export { type DryRun, dryRun } from "./run/dry-run.js";
export { checkApart } from "./run/outputs.js";
export { secretFilesOf } from "./security/secrets.js";
export type { RunProgress, WorkloadOptions } from "./run/options.js";
export { runJobInput } from "./run/run-jobs.js";
export { shellWord } from "./shell-word.js";
export { VERSION } from "./version.js";
export type { Errors, ValidatedPoint, ValidatedStudy, Validation } from "./validate/validation.js";
