import type { Comparison } from "@nvmeof/api";
import { summaryOf } from "../comparison/summary.js";
import { answerMarkup } from "./answer.js";
import { chartsMarkup } from "./charts.js";
import { findingsMarkup } from "./findings.js";
import { tag } from "./markup.js";
import { networkMarkup } from "./network.js";
import { PAGE_STYLE } from "./page-style.js";
import { scenarioMarkup } from "./scenario.js";
import { figuresMarkup } from "./tables.js";

const TITLE = "NVMe transports compared";

/** The page runs no script and fetches nothing, and tells the browser to hold it to that. */
const HEAD = `<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${TITLE}</title>
<style>${PAGE_STYLE}</style>
</head>`;

/** One page that needs no other file, no network and no script. */
export function formatComparisonHtml(comparison: Comparison): string {
  const summary = summaryOf(comparison);
  const main = tag(
    "main",
    { class: "report" },
    tag("h1", {}, TITLE),
    answerMarkup(comparison, { summary }),
    networkMarkup(comparison),
    chartsMarkup(comparison),
    figuresMarkup(comparison, { summary }),
    findingsMarkup(comparison, { summary }),
    comparison.mode === "modelled" && scenarioMarkup(comparison),
  );
  return `<!doctype html>\n<html lang="en">\n${HEAD}\n${tag("body", {}, main).source}\n</html>\n`;
}
