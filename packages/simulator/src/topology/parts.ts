/** The named parts of a modelled site, as plain data. No transport's own hardware is in it. */

import { UsageError } from "@nvmeof/wire";
import type { LinkScenario, Scenario } from "../scenario.js";

/** What a scenario can speak of. An alias stands for all the parts that have it. */
export interface Part {
  readonly name: string;
  readonly aliases: readonly string[];
}

export interface HostPart {
  readonly name: string;
  readonly index: number;
  readonly hardware: Scenario["host"];
  /** Its section of the scenario: `host`, or one such as `groups.db`. */
  readonly section: string;
  /** The names of the jobs that it runs. */
  readonly jobs: ReadonlySet<string>;
  readonly targets: readonly TargetPart[];
  readonly ports: PortPart[];
}

export interface TargetPart {
  readonly name: string;
  readonly index: number;
  readonly controllers: ControllerPart[];
  readonly hosts: HostPart[];
}

/** One of an array's computers, which has some of its cores and ports, and reaches all its drives. */
export interface ControllerPart extends Part {
  readonly target: TargetPart;
  readonly cores: number;
  readonly ports: PortPart[];
}

/** The port of an adapter. Its link has the same name. */
export interface PortPart {
  readonly name: string;
  /** Where frames for it are sent. The hosts' ports have the lowest. */
  readonly address: number;
  readonly fabric: number;
  readonly machine: HostPart | ControllerPart;
}

export interface SwitchPart extends Part {
  /** A leaf is on the way of only its own machines' frames. */
  readonly isLeaf: boolean;
}

export const MEDIA = ["ethernet", "infiniband", "fc"] as const;
export type MediumName = (typeof MEDIA)[number];

/** A link between switches may be a trunk, whose cables share its rate and each have credits. */
export interface Rate {
  readonly gbps: number;
  readonly cables: number;
}

export interface LinkPart extends Part {
  /** The end that is nearer to the hosts comes first. */
  readonly ends: readonly [PortPart | SwitchPart, PortPart | SwitchPart];
  /** How many links come before it on the way from a host. */
  readonly hop: number;
  readonly metres: number;
  readonly rates: Readonly<Record<MediumName, Rate>>;
  /** What the scenario says of this link in particular. */
  readonly settings: LinkScenario;
}

/** A controller's ports on one fabric. They share a listener, and its connections are dealt to them. */
export interface Portal {
  readonly index: number;
  readonly controller: ControllerPart;
  readonly ports: readonly PortPart[];
}

/** One of a host's ways to a target. */
export interface PathPart {
  readonly host: HostPart;
  readonly port: PortPart;
  readonly portal: Portal;
}

export interface Topology {
  readonly hosts: readonly HostPart[];
  readonly targets: readonly TargetPart[];
  /** By address. */
  readonly ports: readonly PortPart[];
  readonly switches: readonly SwitchPart[];
  readonly links: readonly LinkPart[];
  /** The targets' links to their partners, if writes are mirrored. */
  readonly mirror: Part | undefined;
  readonly portals: readonly Portal[];
  readonly paths: readonly PathPart[];
}

export const isPort = (end: PortPart | SwitchPart): end is PortPart => "address" in end;
export const isHost = (machine: HostPart | ControllerPart): machine is HostPart =>
  "jobs" in machine;

export const answersTo = (part: Part, name: string): boolean =>
  part.name === name || part.aliases.includes(name);

/** The name of the host or the target that a port belongs to. */
export const ownerOf = ({ machine }: PortPart): string =>
  isHost(machine) ? machine.name : machine.target.name;

/** The controller that owns a host's namespaces: the first for half of a target's hosts. */
export function owningControllerOf(host: HostPart, target: TargetPart): ControllerPart {
  const { hosts, controllers } = target;
  const isLatter = host.index > hosts[(hosts.length - 1) >> 1]!.index;
  return isLatter ? controllers.at(-1)! : controllers[0]!;
}

/** Whether ANA says that the path is the one to use. Any other is non-optimized. */
export const isOptimized = ({ host, portal: { controller } }: PathPart): boolean =>
  owningControllerOf(host, controller.target) === controller;

export const optimizedFirst = (paths: readonly PathPart[]): PathPart[] =>
  paths.toSorted((a, b) => Number(isOptimized(b)) - Number(isOptimized(a)));

/** A scenario whose keys are each right, but which cannot be built. */
export class ScenarioMistake extends UsageError {
  /** The keys that may be at fault, the likeliest first. */
  readonly keys: readonly string[];

  constructor(message: string, ...keys: string[]) {
    super(message);
    this.keys = keys;
  }
}

/** Refuses a scenario that has more of something than a simulation can hold. */
export function checkCount(count: number, most: number, what: string, ...keys: string[]): void {
  if (count <= most) return;
  const fix = `lower ${keys.join(" or ")}`;
  throw new ScenarioMistake(`${count} ${what} are more than a scenario's ${most}; ${fix}`, ...keys);
}
