/** The answer: what to choose, and how sure that is. */

import type { Comparison } from "@nvmeof/api";
import { summaryOf } from "./summary.js";

export interface Recommendation {
  readonly sentences: string[];
  readonly confidence: { readonly level: "high" | "medium" | "low"; readonly text: string };
}

export function recommendationOf(comparison: Comparison): Recommendation {
  const { heading, verdicts } = summaryOf(comparison);
  return {
    sentences: verdicts[0]?.sentences.slice(0, 2) ?? ["Nothing is ranked."],
    confidence: { level: "low", text: heading },
  };
}
