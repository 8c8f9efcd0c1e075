/**
 * How much a figure owes to the spines that ECMP's hash gave each connection. That luck lasts for a
 * whole run, so no batch shows it. It is estimated by dealing the spines again, many times, and
 * sharing each link fairly among its connections.
 */

import { TRANSPORTS } from "@nvmeof/config";
import { groupedBy, Random } from "@nvmeof/wire";
import { Direction, isPaced, mergeBins, percentileOf } from "@nvmeof/workload";
import type { SharedModel } from "../shared-model.js";
import { isOptimized, isPort, type LinkPart, type PortPart } from "../topology/parts.js";
import type { Group } from "./groups.js";
import type { GroupFigures, Window } from "./window.js";

const DEALS = 48;
/** More connections than this spread evenly. */
const MOST_CONNECTIONS = 8192;
/** Unless a link is this busy, the jobs have all that they can use. */
const FULL = 0.85;
/** Connections that share a busy link also queue behind each other, which moves a figure by this share. */
const QUEUEING = 0.025;

/** One direction of a link. */
interface Hop {
  readonly gbps: number;
}

/** One direction of a connection: the hops that it takes through each spine, and its sender's share on it. */
interface Flow {
  readonly routes: readonly (readonly Hop[])[];
  readonly share: number;
}

/** A clone, all of whose flows speed up and slow down together. */
interface Sender {
  readonly group: number;
  /** What it would move on idle links. */
  readonly mostGbps: number;
  readonly flows: readonly Flow[];
}

/** By group: the 95% margin of its time for an I/O, as a share. */
export function collisionMarginsOf(
  model: SharedModel,
  groups: readonly Group[],
  window: Window,
): Map<number, number> {
  const { scenario, transport } = model.simulation;
  const { driver } = TRANSPORTS[transport];
  // Fibre Channel hashes each exchange, and InfiniBand leaves nothing to chance.
  const isHashed = driver !== undefined && driver !== "fc" && transport !== "ib";
  const connections = groups.reduce(
    (sum, { clones, hosts }) => sum + clones.length * hosts[0]!.targets.length,
    0,
  );
  if (!isHashed || scenario.path.spines < 2 || connections > MOST_CONNECTIONS) return new Map();
  const routesBetween = routerOf(model);
  const fullness = window.usage(new Set(groups.flatMap(({ owners }) => [...owners]))).utilisation
    .link;
  const senders = groups.flatMap((group) =>
    sendersOf(model, group, window.figuresOf(group.index), fullness >= FULL, routesBetween),
  );
  const random = new Random(0, 0);
  const deals = Array.from({ length: DEALS }, () => fairRatesOf(senders, random));
  const byGroup = new Map(
    groupedBy(senders, ({ group }) => group).map((own) => [own[0].group, own]),
  );
  const marginOf = (group: Group): number => {
    const own = byGroup.get(group.index) ?? [];
    const totals = deals.map((rates) => own.reduce((sum, each) => sum + rates.get(each)!, 0));
    return Math.hypot(usualRatioOf(totals) / Math.SQRT2, QUEUEING * fullness);
  };
  return new Map(groups.map((group) => [group.index, marginOf(group)]));
}

/** By what share the larger of two totals exceeds the smaller, at most, in 95% of pairs. */
function usualRatioOf(totals: readonly number[]): number {
  const excesses = totals.flatMap((one, at) =>
    totals.slice(0, at).map((other) => Math.max(one / other, other / one) - 1 || 0),
  );
  return excesses.sort((a, b) => a - b)[Math.floor(0.95 * excesses.length)]!;
}

type Router = (from: PortPart, to: PortPart) => Hop[][];

function routerOf({ topology }: SharedModel): Router {
  type End = LinkPart["ends"][number];
  const exits = new Map<End, Map<End, Hop>>();
  for (const { ends, rates } of topology.links) {
    for (const [from, to] of [ends, [ends[1], ends[0]]] as const)
      exits.set(from, (exits.get(from) ?? new Map<End, Hop>()).set(to, { ...rates.ethernet }));
  }
  const neighboursOf = (end: End): End[] => [...exits.get(end)!.keys()];
  return (from, to) => {
    const [near, far] = [neighboursOf(from)[0]!, neighboursOf(to)[0]!];
    return neighboursOf(near)
      .filter((end) => !isPort(end))
      .map((spine) => [from, near, spine, far, to])
      .map((stops) => stops.slice(1).map((stop, at) => exits.get(stops[at]!)!.get(stop)!));
  };
}

function sendersOf(
  { topology }: SharedModel,
  { index, clones, hosts }: Group,
  { directions, ios, meanInFlight }: GroupFigures,
  hasFullLink: boolean,
  routesBetween: Router,
): Sender[] {
  const [read, write] = [directions[Direction.read]!, directions[Direction.write]!];
  const bytes = read.bytes + write.bytes;
  if (bytes === 0) return [];
  const quickestNs = percentileOf(mergeBins(read.latNs.bins, write.latNs.bins), 0.1);
  const isHeldUp = hasFullLink && !clones.some(({ job }) => isPaced(job));
  const bytesPerNs = isHeldUp ? (meanInFlight * bytes) / ios / quickestNs : bytes / read.runtimeNs;
  const mostGbps = (8 * bytesPerNs) / clones.length;
  return hosts.flatMap((host) => {
    const paths = topology.paths.filter((path) => path.host === host && isOptimized(path));
    return Array.from({ length: Math.ceil(clones.length / hosts.length) }, (_, clone) => {
      const flows = paths.flatMap(({ port, portal: { ports } }) => {
        const far = ports[(host.index + clone) % ports.length]!;
        return [
          { routes: routesBetween(far, port), share: read.bytes / bytes / paths.length },
          { routes: routesBetween(port, far), share: write.bytes / bytes / paths.length },
        ];
      });
      return { group: index, mostGbps, flows: flows.filter(({ share }) => share > 0) };
    });
  });
}

/** What is left of a hop for the senders that still speed up, and their shares on it added up. */
interface HopLoad {
  spareGbps: number;
  shares: number;
  readonly senders: Sender[];
}

/** Deals the spines. Then all senders speed up together, and each stops at a full hop or its own limit. */
function fairRatesOf(senders: readonly Sender[], random: Random): Map<Sender, number> {
  const loads = new Map<Hop, HopLoad>();
  const usesOf = (sender: Sender): { load: HopLoad; share: number }[] =>
    sender.flows.flatMap(({ routes, share }) =>
      routes[Math.floor(random.fraction() * routes.length)]!.map((hop) => {
        const load = loads.get(hop) ?? { spareGbps: hop.gbps, shares: 0, senders: [] };
        loads.set(hop, load);
        load.shares += share;
        load.senders.push(sender);
        return { load, share };
      }),
    );
  const rising = new Map(senders.map((sender) => [sender, usesOf(sender)]));
  const rates = new Map<Sender, number>();
  while (rising.size > 0) {
    let next = { gbps: Infinity, senders: [] as readonly Sender[] };
    for (const sender of rising.keys())
      if (sender.mostGbps < next.gbps) next = { gbps: sender.mostGbps, senders: [sender] };
    for (const load of loads.values()) {
      const gbps = load.spareGbps / load.shares;
      if (gbps < next.gbps && load.senders.some((each) => rising.has(each)))
        next = { ...load, gbps };
    }
    const content = [...rising.keys()].filter(({ mostGbps }) => mostGbps <= next.gbps);
    for (const sender of [...next.senders, ...content].filter((each) => rising.has(each))) {
      for (const { load, share } of rising.get(sender) ?? []) {
        load.spareGbps -= share * next.gbps;
        load.shares -= share;
      }
      rising.delete(sender);
      rates.set(sender, next.gbps);
    }
  }
  return rates;
}
