/** Ten times as many of a thing may cost about ten times the CPU time, over both ends. */

import {
  connect,
  type Connection,
  discover,
  type HostOptions,
  runJobs,
  type TargetOptions,
} from "@nvmeof/api";
import { median } from "../median.js";
import { type Kept, KEPT_HEADINGS, watchMemory } from "./kept-memory.js";
import { Table } from "./table.js";
import { TargetProcess } from "./target-process.js";
import { cpuSeconds, measureUsage } from "./usage.js";
import { accessFor, hostOn, NQN, subsystemAt, type Way } from "./ways.js";

const ROUNDS = 3;
/** Ten, and room for a larger heap's cost in collections and cache misses. */
const MAX_RATIO = 15;

interface Dimension {
  readonly name: string;
  /** The smaller of the two counts. */
  readonly count: number;
  /** What does not depend on the transport is measured on the first alone. */
  readonly onEveryWay: boolean;
  readonly hosts?: (count: number) => number;
  readonly options?: (count: number) => TargetOptions;
  use(url: string, hosts: readonly HostOptions[], count: number): Promise<unknown>;
}

const many = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

async function touchEachNamespace({ namespaces }: Connection): Promise<void> {
  for (const disk of namespaces) {
    await disk.write(0, new Uint8Array(4096));
    await disk.read(0, 8);
  }
}

const DIMENSIONS: readonly Dimension[] = [
  {
    name: "queues",
    count: 200,
    onEveryWay: true,
    async use(url, [host], numjobs) {
      const jobs = [{ rw: "randrw", size: "64k", iodepth: 4, numjobs, group_reporting: true }];
      const { nvmeof } = await runJobs({ ...host, target: subsystemAt(url), jobs });
      if (nvmeof.ioQueues !== numjobs || nvmeof.failures) throw new Error("the jobs did not run");
    },
  },
  {
    name: "hosts",
    count: 50,
    onEveryWay: true,
    hosts: (count) => count,
    async use(url, hosts) {
      const connections: Connection[] = [];
      for (const host of hosts) {
        connections.push(await connect(subsystemAt(url), { ...host, nrIoQueues: 1 }));
      }
      for (const connection of connections) await touchEachNamespace(connection);
      for (const connection of connections) await connection.close();
    },
  },
  {
    name: "namespaces",
    count: 1000,
    onEveryWay: false,
    options: (count) => ({ nqn: NQN, namespaces: many(count, () => "size=1m") }),
    async use(url, [host]) {
      const connection = await connect(subsystemAt(url), host);
      await touchEachNamespace(connection);
      await connection.close();
    },
  },
  {
    name: "subsystems",
    count: 500,
    onEveryWay: false,
    options: (count) => ({
      // With several subsystems, each has its own allow-list.
      allowedHosts: undefined,
      subsystems: many(count, (index) => ({ nqn: `${NQN}-${index}`, allowedHosts: ["*"] })),
    }),
    use: (url, [{ hostnqn } = {}]) => discover(url, { hostnqn }),
  },
];

export async function scaling(ways: readonly Way[]): Promise<void> {
  const title = `CPU seconds of host and target, to start, use and end them; medians of ${ROUNDS}`;
  const headings = ["way", "of", "count", "seconds", "count", "seconds", "ratio"];
  const table = new Table(title, [...headings, ...KEPT_HEADINGS]);
  for (const dimension of DIMENSIONS) {
    for (const way of dimension.onEveryWay ? ways : ways.slice(0, 1)) {
      const { name, count } = dimension;
      const [few, more, kept] = await measure(way, dimension);
      const ratio = more / few;
      const costs = [count, few.toFixed(2), 10 * count, more.toFixed(2), ratio.toFixed(1)];
      const complaints = ratio > MAX_RATIO ? ["it grows faster than the count"] : [];
      table.add([way.name, name, ...costs, ...kept.cells], [...complaints, ...kept.complaints]);
    }
  }
}

async function measure(way: Way, dimension: Dimension): Promise<[number, number, Kept]> {
  const target = new TargetProcess();
  const judgeMemory = await watchMemory(target);
  const costOf = async (count: number): Promise<number> => {
    const hosts = many(dimension.hosts?.(count) ?? 1, (index) => hostOn(way, index));
    const options = dimension.options?.(count) ?? { nqn: NQN };
    // So that neither pays for the garbage of the run before.
    await Promise.all([measureUsage(), target.call("measureUsage")]);
    const before = cpuSeconds() + (await target.call("cpuSeconds"));
    const listen = [way.listener];
    const [url] = await target.call("start", { listen, ...accessFor(hosts), ...options });
    await dimension.use(url!, hosts, count);
    await target.call("close");
    return cpuSeconds() + (await target.call("cpuSeconds")) - before;
  };
  // Compiling would otherwise be charged to the smaller count, and flatter the ratio.
  await costOf(10 * dimension.count);
  const [few, more]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    few.push(await costOf(dimension.count));
    more.push(await costOf(10 * dimension.count));
  }
  const kept = await judgeMemory();
  await target.stop();
  return [median(few), median(more), kept];
}
