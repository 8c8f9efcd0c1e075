/** The top of the page: what to choose, how sure that is, and for what work. */

import type { Comparison } from "@nvmeof/api";
import { recommendationOf } from "../comparison/recommendation.js";
import { summaryOf } from "../comparison/summary.js";
import { workloadText } from "../comparison/workload-text.js";
import { type Content, definitions, type Markup, tag } from "./markup.js";

const LEVELS = ["low", "medium", "high"] as const;

/** So that no line ends between a figure and its unit. */
const unbroken = (text: string): Content =>
  text
    .split(/(\d[\d.,]*[KM]? (?:us|ms|s|IOPS|[MGT]B\/s|k?m)\b)/)
    .map((part, index) => (index % 2 === 1 ? tag("span", { class: "unbroken" }, part) : part));

function workloadsOf(comparison: Comparison): Markup[] {
  const jobs = [...new Set(comparison.results.map(({ job }) => job))];
  return jobs.flatMap((job) => {
    const text = workloadText(comparison, job);
    return text ? tag("div", {}, jobs.length > 1 && [tag("strong", {}, job), ": "], text) : [];
  });
}

export function answerMarkup(
  comparison: Comparison,
  { summary = summaryOf(comparison) } = {},
): Markup {
  const { sentences, confidence } = recommendationOf(comparison);
  const { heading, caveats } = summary;
  const [first, ...rest] = sentences;
  const meter = LEVELS.map((_, place) =>
    tag("i", { class: place <= LEVELS.indexOf(confidence.level) ? "lit" : undefined }),
  );
  const level = tag("span", { class: `level ${confidence.level}` }, meter, confidence.level);
  const workloads = workloadsOf(comparison);
  return tag(
    "section",
    { class: "answer" },
    tag("h2", {}, "Recommendation"),
    tag("p", { class: "lead" }, first),
    rest.length > 0 && tag("p", {}, unbroken(rest.join(" "))),
    definitions([
      ["Confidence", [level, " ", confidence.text]],
      ...(workloads.length > 0 ? [["Workload", workloads] as const] : []),
      ["Basis", unbroken(heading)],
    ]),
    caveats.length > 0 &&
      tag(
        "aside",
        { class: "caveats" },
        caveats.map((text) => tag("p", {}, text)),
      ),
  );
}
