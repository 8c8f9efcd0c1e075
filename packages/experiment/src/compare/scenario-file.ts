import type { Scenario } from "@nvmeof/simulator";
import { stringify } from "yaml";
import { essentialsOf } from "./command.js";
import { flattened, scenarioPart } from "./settings.js";

/** A scenario has these sections only if they are given, so all that is in them says something. */
const OPTIONAL_SECTIONS = ["mirror", "groups", "links", "events"];

/** YAML that gives the same scenario again. It leaves out the defaults. */
export function scenarioFileOf(scenario: Scenario): string {
  const essentials = essentialsOf(scenarioPart(flattened(scenario)), [{}], []);
  // A file that sets nothing is refused, so it always names its hosts or their groups.
  const kept = new Set(essentials.map((setting) => setting.split("=")[0]));
  if (!scenario.groups) kept.add("host.count");
  const sections = (Object.entries(scenario) as [string, object][]).flatMap(([name, section]) => {
    if (OPTIONAL_SECTIONS.includes(name)) return [[name, section]];
    const entries = Object.entries(section).filter(([key]) => kept.has(`${name}.${key}`));
    return entries.length > 0 ? [[name, Object.fromEntries(entries)]] : [];
  });
  return stringify(Object.fromEntries(sections));
}
