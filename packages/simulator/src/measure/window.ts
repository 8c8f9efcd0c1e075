import { type Bins, type Direction, Histogram } from "@nvmeof/workload";
import type { Counters, World } from "../world.js";
import type { CpuTime } from "./cpu-time.js";
import { Batches } from "./batches.js";
import { DealtBatches } from "./dealt-batches.js";
import type { Usage } from "./gauges.js";
import type { LossCounts } from "./losses.js";
import type { Source, Journey } from "./journey.js";
import type { Observer } from "./census.js";

export interface Latencies {
  readonly count: number;
  readonly mean: number;
  readonly bins: Bins;
}

export interface DirectionFigures {
  readonly bytes: number;
  readonly runtimeNs: number;
  readonly latNs: Latencies;
}

export interface GroupFigures {
  readonly ios: number;
  /** By `Direction`. */
  readonly directions: readonly DirectionFigures[];
  /** The mean time in each `Leg`. */
  readonly legsNs: readonly number[];
  readonly meanInFlight: number;
  /** The latency of the slowest I/O. */
  readonly maxNs: number;
  /** Of each flush together with the write before it. Absent if there was none. */
  readonly commitNs?: Latencies;
}

/** One host's part of a group's I/Os. */
class HostTally {
  ios = 0;
  totalNs = 0;
  maxNs = 0;
  readonly histogram = new Histogram();
}

class GroupTally {
  /** By index, with gaps. */
  readonly hosts: (HostTally | undefined)[] = [];
  readonly directions = [0, 1, 2].map(() => ({
    ios: 0,
    bytes: 0,
    totalNs: 0,
    histogram: new Histogram(),
  }));
  readonly legsNs = [0, 0, 0, 0];
  readonly batches = new Batches();
  /** Only for a replay. */
  dealt: DealtBatches | undefined;
  lastNs = 0;
  commits: { count: number; totalNs: number; readonly histogram: Histogram } | undefined;
}

/** What happens from one moment of a simulation on. */
export class Window implements Observer {
  ios = 0;
  readonly #world: World;
  readonly #startNs: number;
  readonly #countersBefore: Counters;
  readonly #lossesBefore: LossCounts;
  readonly #batches = new Batches();
  /** By index, with gaps. */
  readonly #groups: (GroupTally | undefined)[] = [];
  readonly usage: (owners: ReadonlySet<string>) => Usage;
  /** By group. */
  readonly cpuTimes: () => ReadonlyMap<number, CpuTime>;

  constructor(world: World) {
    this.#world = world;
    this.#startNs = world.nowNs();
    this.#countersBefore = structuredClone(world.counters);
    this.#lossesBefore = structuredClone(world.losses);
    this.usage = world.gauges.startReading();
    this.cpuTimes = world.cpuAccounts.startReading();
  }

  get elapsedNs(): number {
    return this.#world.nowNs() - this.#startNs;
  }

  record(direction: Direction, bytes: number, journey: Journey): void {
    const { group, host, clone } = journey.source;
    const tally = this.#open(group);
    const figures = tally.directions[direction]!;
    const latencyNs = (tally.lastNs = this.#world.nowNs()) - journey.startNs;
    this.ios++;
    this.#batches.add(tally.lastNs - this.#startNs, latencyNs);
    tally.batches.add(tally.lastNs - this.#startNs, latencyNs);
    if (clone.survey)
      (tally.dealt ??= new DealtBatches(clone.job.iodepth * clone.entry.cloneCount)).add(latencyNs);
    figures.ios++;
    figures.bytes += bytes;
    figures.totalNs += latencyNs;
    figures.histogram.add(latencyNs);
    const own = (tally.hosts[host] ??= new HostTally());
    own.ios++;
    own.totalNs += latencyNs;
    own.maxNs = Math.max(own.maxNs, latencyNs);
    own.histogram.add(latencyNs);
    for (let leg = 0; leg < tally.legsNs.length; leg++) tally.legsNs[leg]! += journey.spentNs[leg]!;
  }

  recordCommit({ group }: Source, latencyNs: number): void {
    const commits = (this.#open(group).commits ??= {
      count: 0,
      totalNs: 0,
      histogram: new Histogram(),
    });
    commits.count++;
    commits.totalNs += latencyNs;
    commits.histogram.add(latencyNs);
  }

  counters(): Counters {
    const counters = structuredClone(this.#world.counters);
    for (const name of Object.keys(counters) as (keyof Counters)[])
      counters[name] -= this.#countersBefore[name];
    return counters;
  }

  losses(): LossCounts {
    const [now, before] = [this.#world.losses, this.#lossesBefore];
    return {
      expected: now.expected - before.expected,
      expectedTwice: now.expectedTwice - before.expectedTwice,
      timeouts: now.timeouts - before.timeouts,
    };
  }

  /** Of one group, or of all together. */
  batchesOf(group?: number): Batches {
    return group === undefined ? this.#batches : this.#open(group).batches;
  }

  dealtBatchesOf(group: number): DealtBatches | undefined {
    return this.#groups[group]?.dealt;
  }

  /** Undefined if the host has completed none of the group's I/Os. */
  tallyOf(group: number, host: number): HostTally | undefined {
    return this.#groups[group]?.hosts[host];
  }

  figuresOf(group: number): GroupFigures {
    const { directions, legsNs, lastNs, hosts, commits } = this.#groups[group] ?? new GroupTally();
    const runtimeNs = Math.max(lastNs - this.#startNs, 1);
    const ios = directions.reduce((sum, each) => sum + each.ios, 0);
    return {
      ios,
      directions: directions.map(({ ios: count, bytes, totalNs, histogram }) => ({
        bytes,
        runtimeNs,
        latNs: { count, mean: totalNs / (count || 1), bins: histogram.bins() },
      })),
      legsNs: legsNs.map((totalNs) => totalNs / (ios || 1)),
      meanInFlight: directions.reduce((sum, { totalNs }) => sum + totalNs, 0) / runtimeNs,
      maxNs: hosts.reduce((most, host) => Math.max(most, host?.maxNs ?? 0), 0),
      commitNs: commits && {
        count: commits.count,
        mean: commits.totalNs / commits.count,
        bins: commits.histogram.bins(),
      },
    };
  }

  #open(group: number): GroupTally {
    return (this.#groups[group] ??= new GroupTally());
  }
}
