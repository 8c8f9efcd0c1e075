// An entry of its own, so that only the commands that draw charts load the library that does it.

export { answerMarkup } from "./answer.js";
export { chartsMarkup } from "./charts.js";
export { findingsMarkup } from "./findings.js";
export { formatComparisonHtml } from "./html.js";
export { type Content, type Markup, tag } from "./markup.js";
export { networkMarkup } from "./network.js";
export { PAGE_STYLE } from "./page-style.js";
export { commandMarkup } from "./scenario.js";
export { figuresMarkup } from "./tables.js";
export { TRANSPORT_TITLES } from "./terms.js";
