/** What is needed to repeat a comparison. */

import type { ComparisonRow, ModelledComparison } from "@nvmeof/experiment";
import { VERSION } from "@nvmeof/live";
import { groupedBy } from "@nvmeof/wire";
import { pointText } from "../comparison/words.js";
import { type Content, definitions, type Markup, tag } from "./markup.js";

/** Those whose label does not say all. */
function candidatesOf({ results }: ModelledComparison): Content {
  const entries = groupedBy(results, ({ label }) => label)
    .map(([{ label, transport, set }]) => [label, `${transport} ${pointText(set)}`.trim()] as const)
    .filter(([label, text]) => label !== text);
  return entries.length > 0 && [tag("h3", {}, "The candidates"), definitions(entries)];
}

/** Lines break between flags, and not at the dashes within them. */
export function commandMarkup(command: string): Markup {
  const flags = command
    .split(/ (?=--)/)
    .map((flag, index) => [index > 0 && " ", tag("span", {}, flag)]);
  return tag("pre", { id: "command" }, flags);
}

export function scenarioMarkup(comparison: ModelledComparison): Markup {
  const { groups, links, events = [], ...plain } = comparison.scenario;
  const sections = [
    ...Object.entries(plain),
    ...Object.entries(groups ?? {}).map(([name, keys]) => [`groups.${name}`, keys]),
    ...Object.entries(links ?? {}).map(([name, keys]) => [`links.${name}`, keys]),
    ...events.map((keys, index) => [`events.${index + 1}`, keys]),
  ] as [string, ComparisonRow["point"]][];
  return tag(
    "section",
    { class: "scenario" },
    tag("h2", {}, "The scenario"),
    tag("p", {}, `This command gives the same figures again, with nvmeof ${VERSION}:`),
    commandMarkup(comparison.command),
    candidatesOf(comparison),
    tag(
      "details",
      {},
      tag("summary", {}, "Every value, defaults included"),
      definitions(sections.map(([name, values]) => [name, pointText(values)])),
    ),
  );
}
