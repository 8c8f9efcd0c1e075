/** The figures under the picture, which has a column of them for each step from a host to a target. */

import { type LinkPart, MEDIA, type MediumName } from "@nvmeof/simulator";
import { groupedBy } from "@nvmeof/wire";
import { labelsOf, number } from "../comparison/words.js";
import type { Limit } from "./limits.js";
import { lengthText, linkRateText, MEDIUM_NAMES, mediumOf, networksOn } from "./link-text.js";
import type { Shapes } from "./shapes.js";
import type { Subject } from "./subject.js";

/** If a medium's candidates have more sets of rates than this, one line spans them all. */
const MAX_LINES_OF_MEDIUM = 3;

export interface TableLine {
  readonly heading: string;
  readonly cells: readonly string[];
  readonly isFull?: boolean;
}

/** One line, or one for each set of candidates that have rates of their own. */
function rateLinesOf(subject: Subject, steps: LinkPart[][], medium: MediumName): TableLine[] {
  const networks = networksOn(subject, medium);
  if (networks.length === 0) return [];
  const cellsOf = (own: typeof networks): string[] =>
    steps.map((links) => linkRateText(own, links, medium));
  const heading = MEDIUM_NAMES[medium];
  const rows = subject.rows.filter(({ transport }) => mediumOf(transport) === medium);
  // With one network, every candidate has the same rates.
  const candidates = groupedBy(networks.length > 1 ? rows : [], ({ label }) => label).map(
    ([{ label }]) => ({
      label,
      cells: cellsOf(networks.filter((each) => each.rows.some((row) => row.label === label))),
    }),
  );
  const sets = groupedBy(candidates, ({ cells }) => cells);
  return sets.length > 1 && sets.length <= MAX_LINES_OF_MEDIUM
    ? sets.map((alike) => ({ heading: `${heading}: ${labelsOf(alike)}`, cells: alike[0].cells }))
    : [{ heading, cells: cellsOf(networks) }];
}

export function linkTableOf(
  subject: Subject,
  { columns, bundles }: Shapes,
  limits: readonly Limit[],
): TableLine[] {
  const bySteps = columns
    .slice(0, -1)
    .map((boxes) => bundles.filter(({ from }) => boxes.includes(from)));
  const steps = bySteps.map((own) => own.flatMap(({ parts }) => parts));
  const fullFor = bySteps.map((own) => {
    const full = limits.filter(({ isFull, shape }) => isFull && own.some((each) => each === shape));
    return [...new Set(full.flatMap(({ labels }) => labels))].join(", ");
  });
  return [
    { heading: "Links", cells: steps.map(({ length }) => number(length)) },
    { heading: "Length", cells: steps.map((links) => lengthText(subject, links)) },
    ...MEDIA.flatMap((medium) => rateLinesOf(subject, steps, medium)),
    ...(fullFor.some(Boolean) ? [{ heading: "Full for", cells: fullFor, isFull: true }] : []),
  ];
}
