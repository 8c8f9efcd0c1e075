export { compare, compareJobInput, type Comparison, layOutJobInput } from "./compare/compare.js";
export type { Layout } from "./compare/layout.js";
export type { Stage } from "./compare/stages.js";
export type { BaselineReport } from "./compare/baseline-report.js";
export type { ModelledComparison, ModelledRow } from "./compare/modelled-results.js";
export type { CompareOptions } from "./compare/options.js";
export { PRESET_NAMES, presetOf } from "./compare/presets.js";
export type { ComparisonRow, MeasuredRow } from "./compare/results.js";
export type { Errors, ValidatedPoint, ValidatedStudy, Validation } from "./validate/validation.js";
