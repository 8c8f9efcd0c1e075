// An entry of its own, so that the commands that print no table start without all this.

export { caveatsOf } from "./caveats.js";
export { formatComparisonCsv } from "./csv.js";
export { formatLayout } from "./layout-text.js";
export { formatComparisonMarkdown } from "./markdown.js";
export { formatComparison } from "./text.js";
export { errorsTable, formatValidation } from "./validation-text.js";
export { meetsBudget } from "./budget-verdict.js";
