// An entry of its own, so that only the commands that draw charts load the library that does it.

export {
  answerMarkup,
  chartsMarkup,
  figuresMarkup,
  findingsMarkup,
  formatComparisonHtml,
  networkMarkup,
} from "./html.js";
export { type Content, type Markup, tag } from "./markup.js";
export { PAGE_STYLE } from "./page-style.js";
