import { groupedBy, nearest } from "@nvmeof/wire";
import type { Scenario } from "../scenario.js";
import { Cabling, isDirect } from "./cabling.js";
import { LETTERS, machinesOf } from "./machines.js";
import {
  answersTo,
  checkCount,
  type HostPart,
  type Part,
  type PathPart,
  type Portal,
  ScenarioMistake,
  type Topology,
} from "./parts.js";

const MAX_PATHS = 8192;

/** All that a scenario has, by name. `jobNames` are those that its hosts are to run between them. */
export function topologyOf(scenario: Scenario, jobNames: readonly string[]): Topology {
  const { hosts, targets, ports } = machinesOf(scenario, jobNames);
  const { switches, links } = new Cabling(scenario, ports, targets);
  for (const name of Object.keys(scenario.links ?? {})) {
    const key = `links.${name}`;
    if (name === "mirror")
      throw new ScenarioMistake("the mirror's link is set by mirror.metres and mirror.gbps", key);
    partsNamed(name, links, "link", key);
  }

  const controllers = targets.flatMap((target) => target.controllers);
  const sharing = isDirect(scenario) ? "address" : "fabric";
  const portals = controllers
    .flatMap((controller) =>
      groupedBy(controller.ports, (port) => port[sharing]).map((own) => ({
        controller,
        ports: own,
      })),
    )
    .map((portal, index): Portal => ({ ...portal, index }));
  const paths = isDirect(scenario)
    ? links.map(({ ends: [near, far] }): PathPart => {
        const port = ports.find((each) => each === near)!;
        const portal = portals.find((each) => each.ports[0] === far)!;
        return { host: port.machine as HostPart, port, portal };
      })
    : hosts.flatMap((host) => pathsOf(host, portals));
  checkCount(paths.length, MAX_PATHS, "paths", "host.count", "host.ports", "target.count");
  const mirror = scenario.mirror && { name: "mirror", aliases: [] };
  return { hosts, targets, ports, switches, links, mirror, portals, paths };
}

/** Through each of the host's ports, to each controller that is on the same fabric. */
function pathsOf(host: HostPart, portals: readonly Portal[]): PathPart[] {
  return host.targets.flatMap((target) => {
    const own = portals.filter(({ controller }) => controller.target === target);
    const paths = host.ports.flatMap((port) =>
      own.flatMap((portal) =>
        portal.ports[0]!.fabric === port.fabric ? { host, port, portal } : [],
      ),
    );
    if (paths.length > 0) return paths;
    const where = `its port is on fabric-${LETTERS[host.ports[0]!.fabric]!}, where the target has none`;
    throw new ScenarioMistake(
      `${host.name} has no path to ${target.name}: ${where}; raise target.ports or ${host.section}.ports`,
      ...["path.fabrics", "target.ports"],
    );
  });
}

/** Those of `parts` that have this name or alias. If there is none, `key` is at fault. */
export function partsNamed<Kind extends Part>(
  name: string,
  parts: readonly Kind[],
  what: string,
  key: string,
): Kind[] {
  const named = parts.filter((part) => answersTo(part, name));
  if (named.length > 0) return named;
  const known = [...new Set(parts.flatMap((part) => [part.name, ...part.aliases]))];
  const match = nearest(name, known);
  const hint = match ? `did you mean ${match}?` : "`dryRun` lists the names";
  throw new ScenarioMistake(`there is no ${what} called "${name}"; ${hint}`, key);
}

/** Why the hosts cannot be cabled straight to the targets' ports, if they are to be and cannot. */
export function cablingProblemOf(scenario: Scenario, { targets }: Topology): string | undefined {
  if (!isDirect(scenario)) return undefined;
  for (const { hosts } of targets) {
    if (hosts.some((host) => host.targets.length > 1)) {
      return "with path.switches=0, a host reaches only the target that it is cabled to; set host.targets=one";
    }
    const ports = hosts.reduce((sum, host) => sum + host.ports.length, 0);
    if (ports > scenario.target.ports) {
      return `with path.switches=0, each host needs a target port of its own; set target.ports=${ports}`;
    }
  }
  return undefined;
}

/** The most fibre that a frame may cross, one way. */
export function longestMetresOf({ links }: Topology): number {
  return groupedBy(links, ({ hop }) => hop)
    .map((alike) => alike.reduce((most, { metres }) => Math.max(most, metres), 0))
    .reduce((sum, metres) => sum + metres, 0);
}
