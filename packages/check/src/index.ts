export { CHECKS, FAMILIES } from "./catalogue.js";
export type { CheckDescription, CheckResult } from "./check.js";
export { runCheck } from "./run-check.js";
