/** Folds a network's parts into a few boxes, and the bundles of links that join them. */

import type { Network } from "@nvmeof/experiment/networks";
import {
  answersTo,
  type HostPart,
  type LinkPart,
  type Part,
  type SwitchPart,
  type Topology,
} from "@nvmeof/simulator";
import { groupedBy } from "@nvmeof/wire";
import { listed, number } from "../comparison/words.js";
import { linkFactsOf, longestLengthOf, longLengthOf, mirrorTextOf } from "./link-text.js";
import { spanOf, type Subject } from "./subject.js";

/** Any further groups of hosts share the last box. */
const MAX_HOST_BOXES = 5;
/** A longer row of switches is folded into two stacks, one at each end of its long link. */
const MAX_SWITCHES_IN_ROW = 3;

/** Something that the picture draws for one part of the network, or for several like ones. */
export interface Shape {
  readonly kind: "hosts" | "switch" | "controller" | "drives" | "mirror" | "fabric" | "links";
  readonly title: string;
  /** What is said of it under its title, or on a link. */
  readonly detail: string;
  /** What is said of it on hover. */
  readonly facts: string;
  /** How many parts it stands for. */
  readonly count: number;
  /** Those of them that can fail. */
  readonly parts: readonly Part[];
  /** The names by which a result can say that its limit is here. */
  readonly places: readonly string[];
}

export interface Box extends Shape {
  /** For switches: the name of their fabric. */
  readonly fabric?: string;
  /** For a stack of switches in a row: the links between them. */
  readonly hidden?: readonly LinkPart[];
}

export interface Bundle extends Shape {
  readonly from: Box;
  readonly to: Box;
  readonly parts: readonly LinkPart[];
}

export interface Shapes {
  /** From the hosts, through the switches, to the controllers. */
  readonly columns: readonly (readonly Box[])[];
  readonly bundles: readonly Bundle[];
  /** Only if there are two. */
  readonly fabrics: readonly Shape[];
  /** The heading of the controllers and the drives. */
  readonly targetTitle: string;
  readonly drives: Box;
  readonly mirror: { readonly partner: Box; readonly link: Shape } | undefined;
}

const several = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

const namesOf = (parts: readonly { name: string }[]): string[] => parts.map(({ name }) => name);

function namesText(parts: readonly { name: string }[]): string {
  const names = namesOf(parts);
  return names.length > 3 ? `${names[0]!} to ${names.at(-1)!}` : listed(names);
}

/** "8 cores each", or "8 or 16 cores each" if the networks that are drawn as one differ in that. */
function countText(
  { alike }: Subject,
  countsIn: (network: Network) => number[],
  noun: string,
  isEach: boolean,
): string {
  const counts = alike.flatMap(countsIn);
  const plural = counts.every((count) => count === 1) ? "" : "s";
  return `${spanOf(counts, number)} ${noun}${plural}${isEach ? " each" : ""}`;
}

function hostBoxOf(subject: Subject, groups: readonly HostPart[][]): Box {
  const hosts = groups.flat();
  const names = groups.map(([first]) => first!.section.replace("groups.", ""));
  const isMany = hosts.length > 1;
  const [cores, ports] = (["cores", "ports"] as const).map((key) => {
    const countsIn = ({ topology }: Network): number[] =>
      groups.map(([first]) => topology.hosts[first!.index]!.hardware[key]);
    return countText(subject, countsIn, key.slice(0, -1), isMany);
  });
  const jobs = [...new Set(groups.flatMap(([first]) => [...first!.jobs]))];
  const counted = several(hosts.length, "host");
  const isPlain = hosts.every(({ section }) => section === "host");
  const groupTitle = groups.length > 1 ? `${groups.length} more groups` : names[0]!;
  const members = groups.length > 1 ? `the groups ${listed(names)}` : namesText(hosts);
  const running = jobs.length > 0 ? `, running ${listed(jobs)}` : "";
  return {
    kind: "hosts",
    ...(isPlain ? { title: counted, detail: cores! } : { title: groupTitle, detail: counted }),
    facts: `${members}: ${counted}, with ${ports!} and ${cores!}${running}`,
    count: hosts.length,
    parts: [],
    places: namesOf([...hosts, ...hosts.flatMap((host) => host.ports)]),
  };
}

function hostGroupsOf({ hosts }: Topology): HostPart[][][] {
  const groups = groupedBy(hosts, ({ section }) => section);
  return groupedBy(groups, (_, index) => Math.min(index, MAX_HOST_BOXES - 1));
}

const fabricOf = ({ aliases }: SwitchPart): string => aliases[0]!;
/** `switch`, `leaf`, `spine` or `target-leaf`. */
const roleOf = ({ name }: SwitchPart): string => name.slice(0, name.lastIndexOf("-"));

const SWITCH_NOUNS: Readonly<Record<string, readonly [one: string, many: string]>> = {
  switch: ["switch", "switches"],
  leaf: ["leaf", "leaves"],
  spine: ["spine", "spines"],
  "target-leaf": ["leaf", "leaves"],
};

/** One fabric's switches, as the members of each of its boxes from left to right. */
function switchStacksOf(switches: readonly SwitchPart[], { links }: Topology): SwitchPart[][] {
  if (switches.some((each) => roleOf(each) === "spine")) {
    const roles = ["leaf", "spine", "target-leaf"];
    return roles.map((role) => switches.filter((each) => roleOf(each) === role));
  }
  if (switches.length <= MAX_SWITCHES_IN_ROW) return switches.map((each) => [each]);
  const { hop } = links.find((link) => answersTo(link, "isl"))!;
  return [switches.slice(0, hop), switches.slice(hop)];
}

function switchBoxOf(subject: Subject, parts: readonly SwitchPart[]): Box {
  const first = parts[0]!;
  const members = new Set<object>(parts);
  const { links } = subject.network.topology;
  const hidden = links.filter(({ ends }) => ends.every((end) => members.has(end)));
  const counted = several(parts.length, ...SWITCH_NOUNS[roleOf(first)]!);
  const between = hidden.length > 0 ? `. Between them: ${linkFactsOf(subject, hidden)}` : "";
  return {
    kind: "switch",
    title: parts.length > 1 || first.isLeaf ? counted : first.name,
    detail: longestLengthOf(subject, hidden),
    facts: `${namesText(parts)}: ${counted} of ${fabricOf(first)}${between}`,
    ...{ count: parts.length, parts, places: namesOf(hidden) },
    ...{ fabric: fabricOf(first), hidden },
  };
}

/** The first controllers of all the targets share a box, and so do the second. */
function controllerBoxOf(subject: Subject, side: number): Box {
  const sideOf = ({ topology }: Network): Topology["targets"][number]["controllers"] =>
    topology.targets.map(({ controllers }) => controllers[side]!);
  const parts = sideOf(subject.network);
  const { target, aliases, ports } = parts[0]!;
  const isMany = parts.length > 1;
  const cores = countText(subject, (each) => [sideOf(each)[0]!.cores], "core", isMany);
  return {
    kind: "controller",
    title: target.controllers.length > 1 ? aliases[0]! : "controller",
    detail: cores,
    facts: `${namesText(parts)}: ${several(ports.length, "port")} and ${cores}`,
    ...{ count: parts.length, parts },
    places: namesOf([...parts, ...parts.flatMap((part) => part.ports)]),
  };
}

function driveBoxOf(subject: Subject): Box {
  const { targets } = subject.network.topology;
  const profiles = listed([...new Set(subject.alike.map(({ scenario }) => scenario.ssd.profile))]);
  const title = countText(subject, ({ scenario }) => [scenario.ssd.count], "drive", false);
  const where = targets.length > 1 ? "each target" : targets[0]!.name;
  return {
    kind: "drives",
    ...(profiles === "none"
      ? { title: "no drives", detail: "", facts: `No drive takes any time in ${where}` }
      : {
          ...{ title, detail: targets.length > 1 ? "in each" : profiles },
          facts: `${title} in ${where}: ${profiles}`,
        }),
    count: subject.network.scenario.ssd.count,
    ...{ parts: [], places: namesOf(targets) },
  };
}

function mirrorOf(subject: Subject): Shapes["mirror"] {
  const { mirror } = subject.network.topology;
  if (!mirror) return undefined;
  const detail = mirrorTextOf(subject);
  return {
    partner: {
      ...{ kind: "mirror", title: "mirror", detail: "holds each write" },
      facts: "The partner that must hold each write too: the other controller, or another site",
      ...{ count: 1, parts: [], places: [] },
    },
    link: {
      ...{ kind: "links", title: mirror.name, detail },
      facts: `${mirror.name}: each target's link to its partner, ${detail}`,
      ...{ count: 1, parts: [mirror], places: [mirror.name] },
    },
  };
}

function fabricShapeOf(parts: readonly [SwitchPart, ...SwitchPart[]]): Shape {
  const title = fabricOf(parts[0]);
  const facts = `${title}: ${several(parts.length, "switch", "switches")}, apart from the other fabric's`;
  return { kind: "fabric", title, detail: "", facts, count: parts.length, parts, places: [] };
}

function bundlesOf(subject: Subject, boxes: readonly Box[]): Bundle[] {
  // A port is among the places of its machine's box.
  const indexes = new Map(
    boxes.flatMap(({ kind, parts, places }, index) =>
      (kind === "switch" ? namesOf(parts) : places).map((name) => [name, index] as const),
    ),
  );
  const endsOf = ({ ends }: LinkPart): number[] => ends.map(({ name }) => indexes.get(name)!);
  return groupedBy(subject.network.topology.links, endsOf).flatMap((parts): Bundle[] => {
    const [from, to] = endsOf(parts[0]).map((index) => boxes[index]!) as [Box, Box];
    if (from === to) return [];
    const title = namesText(parts);
    const facts = `${title}: ${linkFactsOf(subject, parts)}`;
    const detail = longLengthOf(subject, parts);
    const places = namesOf(parts);
    return [{ kind: "links", title, detail, facts, count: parts.length, parts, places, from, to }];
  });
}

export function shapesOf(subject: Subject): Shapes {
  const { topology } = subject.network;
  const { switches, targets } = topology;
  const fabrics = groupedBy(switches, fabricOf);
  const stacks = fabrics.map((own) => switchStacksOf(own, topology));
  const columns = [
    hostGroupsOf(topology).map((groups) => hostBoxOf(subject, groups)),
    ...(stacks[0] ?? []).map((_, column) =>
      stacks.flatMap((own) => (own[column]!.length > 0 ? switchBoxOf(subject, own[column]!) : [])),
    ),
    targets[0]!.controllers.map((_, side) => controllerBoxOf(subject, side)),
  ];
  return {
    columns,
    bundles: bundlesOf(subject, columns.flat()),
    fabrics: fabrics.length > 1 ? fabrics.map(fabricShapeOf) : [],
    targetTitle: targets.length > 1 ? several(targets.length, "target") : targets[0]!.name,
    drives: driveBoxOf(subject),
    mirror: mirrorOf(subject),
  };
}
