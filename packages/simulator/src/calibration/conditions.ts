/** What a result and a published run each put a transport through, in terms that can be compared. */

import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { Direction, directionsOf } from "@nvmeof/workload";
import { ETHERNET, FIBRE } from "../profiles.js";
import type { GroupOutcome } from "../simulate.js";
import { depthOf, type Simulation, topologyFor } from "../simulation.js";
import { singleJob } from "../single-job.js";
import { MEDIUM_OF } from "../testbeds/transports.js";
import { isHost, isPort } from "../topology/parts.js";
import { longestMetresOf } from "../topology/topology.js";
import { keysOf, type PublishedRun, type Study } from "./studies.js";

/** A switch that marks, pauses or drops for fewer than this share of the frames is not congested. */
const CONGESTED_FRAMES = 0.001;
/** Data that arrives at this share of its receivers' rate keeps a queue in front of them. */
const NEARLY_FULL = 0.8;

/** What the hardware alone says. A local transport has no links, and its hosts share nothing. */
interface Setting {
  /** The rate of each of the hosts' ports, and of the targets'. */
  readonly hostsGbps: readonly number[];
  readonly targetsGbps: readonly number[];
  readonly metres: number;
  readonly hosts: number;
  /** The chance that the worst link loses a frame at random. */
  readonly loss: number;
}

export interface Conditions extends Setting {
  /** The mean size of an I/O, for each direction that there is. */
  readonly ioBytes: ReadonlyMap<Direction, number>;
  /** The I/Os in flight from each host. */
  readonly depth: number;
  readonly isCongested: boolean;
  /** Whether congestion makes a switch drop frames. */
  readonly overflows: boolean;
  readonly failsOver: boolean;
}

const LOCAL: Setting = { hostsGbps: [], targetsGbps: [], metres: 0, hosts: 1, loss: 0 };
/** A simulation may have thousands of reporting groups, and its topology is slow to build. */
const settings = new WeakMap<Simulation, Setting>();

function settingOf(simulation: Simulation): Setting {
  const medium = MEDIUM_OF[simulation.transport];
  if (!medium) return LOCAL;
  if (settings.has(simulation)) return settings.get(simulation)!;
  const { path, mirror, links = {} } = simulation.scenario;
  const topology = topologyFor(simulation);
  const ratesAt = (atHosts: boolean): number[] =>
    topology.links
      .filter(({ ends }) => ends.some((end) => isPort(end) && isHost(end.machine) === atHosts))
      .map(({ rates }) => rates[medium].gbps);
  const delayMetres = ((path.delayUs ?? 0) * NS_PER_US) / (2 * FIBRE.nsPerMetre);
  const setting = {
    hostsGbps: ratesAt(true),
    targetsGbps: ratesAt(false),
    metres: Math.max(longestMetresOf(topology) + delayMetres, mirror?.metres ?? 0),
    hosts: topology.hosts.length,
    loss: Math.max(path.loss, ...Object.values(links).map(({ loss = 0 }) => loss)),
  };
  settings.set(simulation, setting);
  return setting;
}

/** Sizes, depth and congestion are as they happened, whatever the job asked for. */
export function conditionsOfResult(simulation: Simulation, outcome: GroupOutcome): Conditions {
  const { directions, meanInFlight, hosts, counters, stalls, stages = [] } = outcome;
  const { frames, drops, pauseFrames, ecnMarks } = counters;
  const setting = settingOf(simulation);
  const overflows = (drops > 0 || stalls !== undefined) && setting.loss === 0;
  const sharesLinks =
    MEDIUM_OF[simulation.transport] === "ethernet" &&
    simulation.scenario.ethernet.backgroundGbps > 0;
  const sizes = directions.flatMap(({ bytes, latNs: { count } }, direction) =>
    count > 0 ? [[direction as Direction, bytes / count] as const] : [],
  );
  return {
    ...setting,
    ioBytes: new Map(sizes),
    depth: Math.max(meanInFlight / (hosts || 1), 1),
    isCongested: overflows || sharesLinks || pauseFrames + ecnMarks > CONGESTED_FRAMES * frames,
    overflows,
    failsOver: stages.length > 1,
  };
}

const sumOf = (values: readonly number[]): number => values.reduce((sum, each) => sum + each, 0);

/** Nobody publishes a switch's counters, so congestion is inferred from the rig and its throughput. */
export function conditionsOfRun(study: Study, run: PublishedRun): Conditions {
  const simulation = singleJob(run.transport, keysOf(study, run));
  const { ethernet, path, host, events = [] } = simulation.scenario;
  const { clones } = simulation.phases[0]!;
  const { job } = clones[0]!;
  const setting = settingOf(simulation);
  const ioBytes = new Map(
    directionsOf(job).map((direction) => {
      const { minBytes, maxBytes } = job.sizes[direction];
      return [direction, (minBytes + maxBytes) / 2];
    }),
  );
  const inFlight = depthOf(clones) * host.count;
  const { meanUs = Infinity, iops = (inFlight * NS_PER_S) / (meanUs * NS_PER_US) } = run.published;
  const fillsQueue = ([direction, bytes]: [Direction, number]): boolean => {
    const ends = [sumOf(setting.hostsGbps), sumOf(setting.targetsGbps)];
    const [sending = 0, receiving = 0] = direction === Direction.read ? ends.toReversed() : ends;
    const gbps = (iops * bytes * 8) / NS_PER_S;
    const isDeep = inFlight * bytes > ETHERNET.ecnMinBytes;
    return path.switches > 0 && sending > receiving && isDeep && gbps > NEARLY_FULL * receiving;
  };
  const isCongested = ethernet.backgroundGbps > 0 || [...ioBytes].some(fillsQueue);
  return {
    ...setting,
    ioBytes,
    depth: depthOf(clones),
    isCongested,
    overflows: isCongested && !ethernet.pfc,
    failsOver: events.length > 0,
  };
}
