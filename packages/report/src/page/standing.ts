/** How far a figure can be trusted, and how a chart shows that without relying on colour. */

import type { ComparisonRow } from "@nvmeof/experiment";
import { isEmulatedFabric, isModelled, isUnsettled } from "../comparison/contests.js";
import { capitalised } from "../comparison/words.js";

interface Look {
  /** What the legend says of it. */
  readonly meaning: string;
  readonly fillOpacity: number;
  readonly strokeDasharray?: string;
  readonly opacity?: number;
}

export const LOOKS = {
  calibrated: { meaning: "calibrated", fillOpacity: 1 },
  measured: { meaning: "measured", fillOpacity: 1 },
  extrapolated: { meaning: "extrapolated", fillOpacity: 0.55 },
  uncalibrated: { meaning: "uncalibrated", fillOpacity: 0.24, strokeDasharray: "4 2.5" },
  emulated: {
    meaning: "adapter emulated in software",
    fillOpacity: 0.24,
    strokeDasharray: "4 2.5",
  },
  unsettled: { meaning: "* not settled", fillOpacity: 0, strokeDasharray: "1.5 2" },
  pinned: { meaning: "pinned result", fillOpacity: 1, opacity: 0.35 },
} as const satisfies Record<string, Look>;

export type Standing = keyof typeof LOOKS;

export function standingOf(row: ComparisonRow): Standing {
  if (isModelled(row)) return isUnsettled(row) ? "unsettled" : row.evidence;
  return isEmulatedFabric(row) ? "emulated" : "measured";
}

/** The options of a mark that give it the look. */
export function styleOf(standing: Standing): Omit<Look, "meaning"> {
  const { fillOpacity, strokeDasharray, opacity }: Look = LOOKS[standing];
  return { fillOpacity, strokeDasharray, opacity };
}

/** In words, for the end of a tip. */
export function standingText(row: ComparisonRow): string {
  const standing = standingOf(row);
  if (standing === "unsettled") return "Not settled, and may be far out.";
  const beyond = isModelled(row) && row.extrapolatedIn?.join(", ");
  const text = LOOKS[standing].meaning + (beyond ? ` in ${beyond}` : "");
  return `${capitalised(text)}.`;
}
