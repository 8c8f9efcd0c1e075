import type { Comparison } from "@nvmeof/api";
import { summaryOf } from "../comparison/summary.js";
import { type Markup, tag } from "./markup.js";

/** All the sentences that the recommendation sums up. */
export function findingsMarkup(
  comparison: Comparison,
  { summary = summaryOf(comparison) } = {},
): Markup {
  const { verdicts } = summary;
  return tag(
    "section",
    { class: "findings" },
    verdicts.length > 0 && tag("h2", {}, "The findings"),
    verdicts.map(({ subject, sentences }) => [
      tag("h3", {}, subject),
      tag(
        "ul",
        {},
        sentences.map((text) => tag("li", {}, text)),
      ),
    ]),
  );
}
