/** The networks that a comparison ran on, built again from what its JSON records. */

import {
  eventsOf,
  type PlannedEvent,
  type Scenario,
  scenarioOf,
  type Topology,
  topologyOf,
} from "@nvmeof/simulator";
import { groupedBy } from "@nvmeof/wire";
import { isFabric } from "./cases.js";
import type { ModelledComparison, ModelledRow } from "./modelled-results.js";
import type { Settings } from "./options.js";
import { flattened, scenarioPart } from "./settings.js";

/** The keys that decide which parts there are, how large, fast and long they are, and which fail. */
const NETWORK_KEYS = [
  /^(host|target|groups\.[^.]+)\.(count|cores|ports|targets|controllers|jobs)$/,
  /^ssd\.(count|profile)$/,
  /^path\.(switches|metres|fabrics|spines|hostsPerLeaf|oversubscription)$/,
  /^(ethernet|infiniband|fc|mirror|links\.[^.]+)\.(gbps|targetGbps|gfc|metres)$/,
  /^events\.\d+\.(fail|restore)$/,
];

export interface Network {
  /** What its candidate and its point of the sweep change in the network. */
  readonly changes: Settings;
  readonly scenario: Scenario;
  readonly topology: Topology;
  readonly events: readonly PlannedEvent[];
  /** The results that came from it. Those of local drives came from no network. */
  readonly rows: readonly ModelledRow[];
}

const ownSettingsOf = ({ point, set }: ModelledRow): Settings => ({ ...point, ...set });

const networkPart = (settings: Settings): Settings =>
  Object.fromEntries(
    Object.entries(settings).filter(([key]) => NETWORK_KEYS.some((pattern) => pattern.test(key))),
  );

/**
 * A comparison's scenario has every value, even a target's rate that only follows the hosts'. That one must
 * follow a candidate's rate too, unless the user gave it, in which case the command has it.
 */
function baseSettingsOf({ scenario, command }: ModelledComparison): Partial<Settings> {
  const { gbps, targetGbps } = scenario.ethernet;
  const follows = gbps === targetGbps && !command.includes(" ethernet.targetGbps=");
  return { ...flattened(scenario), ...(follows && { "ethernet.targetGbps": undefined }) };
}

/** These decide whether there are hosts outside the groups. */
function jobNamesOf({ jobs, results }: ModelledComparison, { groups = {} }: Scenario): string[] {
  const run = jobs?.map(({ name }) => name) ?? results.map(({ job }) => job);
  return [...new Set([...run, ...Object.values(groups).flatMap((group) => group.jobs ?? [])])];
}

/** One for each network that the results differ in. Until there is a result, the scenario's own. */
export function networksOf(comparison: ModelledComparison): Network[] {
  const base = baseSettingsOf(comparison);
  const networkOf = (own: Settings, rows: readonly ModelledRow[]): Network => {
    const scenario = scenarioOf(scenarioPart({ ...base, ...own }));
    const topology = topologyOf(scenario, jobNamesOf(comparison, scenario));
    const events = eventsOf(scenario, topology);
    return { changes: networkPart(own), scenario, topology, events, rows };
  };
  const rows = comparison.results.filter(({ transport }) => isFabric(transport));
  if (rows.length === 0) return [networkOf({}, [])];
  return groupedBy(rows, (row) => networkPart(ownSettingsOf(row))).map((alike) =>
    networkOf(ownSettingsOf(alike[0]), alike),
  );
}
