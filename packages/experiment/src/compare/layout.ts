/** What a comparison would simulate, by the names that its scenario can use. */

import { eventsOf, isOptimized, type Topology, topologyFor } from "@nvmeof/simulator";
import type { JobInput } from "@nvmeof/workload";
import { checkComparison } from "./modelled.js";
import type { RuledOut } from "./modelled-results.js";
import type { CompareSettings } from "./options.js";
import { rounded } from "./results.js";
import { inSeconds } from "./stages.js";

interface Named {
  readonly name: string;
  /** Each stands for all the parts that have it. */
  readonly aliases: readonly string[];
}

export interface Layout {
  readonly hosts: readonly {
    readonly name: string;
    readonly jobs: readonly string[];
    readonly paths: readonly {
      readonly port: string;
      readonly controller: string;
      readonly ana: "optimized" | "non-optimized";
    }[];
  }[];
  readonly controllers: readonly (Named & {
    readonly cores: number;
    readonly ports: readonly string[];
  })[];
  readonly switches: readonly Named[];
  /** A port's link has the port's name. Its rates are those of the data, on each kind of network. */
  readonly links: readonly (Named & {
    readonly ends: readonly string[];
    readonly metres: number;
    readonly gbps?: Readonly<Record<"ethernet" | "infiniband" | "fc", number>>;
  })[];
  readonly events: readonly string[];
  readonly simulations: number;
  readonly ruledOut: readonly RuledOut[];
}

/** Checks all of a comparison, and describes its first candidate at its first point. */
export function layoutOf(input: JobInput, settings: CompareSettings): Layout {
  const { cases, ruledOut } = checkComparison(input, settings);
  const { simulation } = cases[0]!;
  const { mirror } = simulation.scenario;
  const topology = topologyFor(simulation);
  const { hosts, targets, switches, links, paths } = topology;
  const toPartner = mirror
    ? [{ name: "mirror", aliases: [], ends: ["each target", "its partner"], metres: mirror.metres }]
    : [];
  return {
    hosts: hosts.map((host) => ({
      name: host.name,
      jobs: [...host.jobs],
      paths: paths.filter((path) => path.host === host).map(describePath),
    })),
    controllers: targets.flatMap(({ controllers }) =>
      controllers.map(({ name, aliases, cores, ports }) => ({
        name,
        aliases,
        cores,
        ports: ports.map((port) => port.name),
      })),
    ),
    switches: switches.map(({ name, aliases }) => ({ name, aliases })),
    links: [...links.map(describeLink), ...toPartner],
    events: eventsOf(simulation.scenario, topology).map(
      ({ text, atNs }) =>
        `${text}, ${atNs === undefined ? "once the run has settled" : `at ${inSeconds(atNs)} s`}`,
    ),
    simulations: cases.length,
    ruledOut,
  };
}

function describePath(path: Topology["paths"][number]): Layout["hosts"][number]["paths"][number] {
  const ana = isOptimized(path) ? "optimized" : "non-optimized";
  return { port: path.port.name, controller: path.portal.controller.name, ana };
}

function describeLink({
  name,
  aliases,
  ends,
  metres,
  rates,
}: Topology["links"][number]): Layout["links"][number] {
  const [ethernet, infiniband, fc] = [rates.ethernet, rates.infiniband, rates.fc].map(({ gbps }) =>
    rounded(gbps),
  );
  return {
    ...{ name, aliases, metres: rounded(metres) },
    ends: ends.map((end) => ("machine" in end ? end.machine.name : end.name)),
    gbps: { ethernet: ethernet!, infiniband: infiniband!, fc: fc! },
  };
}
