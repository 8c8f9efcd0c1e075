export { CHECKS, FAMILIES, familyOf } from "./catalogue.js";
export type { CheckDescription } from "./check.js";
export type { CheckOptions, CheckReport, CheckResult } from "./results.js";
export { runCheck } from "./run-check.js";
export { chooseChecks, Suite } from "./suite.js";
