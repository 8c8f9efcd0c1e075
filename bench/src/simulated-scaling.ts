import { GCProfiler, setFlagsFromString } from "node:v8";
import { TRANSPORT_NAMES, type TransportName } from "@nvmeof/config";
import { simulate, type Simulation, singleJob } from "@nvmeof/simulator";
import { median } from "./median.js";

const READS = { rw: "randread", bs: "4k", iodepth: 4, size: "1g" };
const IOS_EACH = 8;
const MEMORY_IOS = 40_000;

/** Each job runs to its own end, so that the work is exactly in proportion to `count`. */
function jobOf(transport: TransportName, keys: Record<string, number>): Simulation {
  const job = singleJob(transport, { ...READS, number_ios: IOS_EACH, ...keys });
  return { ...job, ios: Number.MAX_SAFE_INTEGER };
}

function withNamespaces(transport: TransportName, count: number): Simulation {
  const job = jobOf(transport, { numjobs: count, "host.ioQueues": 1 });
  const nsids = Array.from({ length: count }, (_, index) => index + 1);
  return {
    ...job,
    phases: [{ ...job.phases[0]!, nsids }],
    namespaces: nsids.map((nsid) => ({ ...job.namespaces[0]!, nsid })),
  };
}

const withIos = (transport: TransportName, count: number): Simulation =>
  jobOf(transport, { iodepth: 128, number_ios: count });

interface Dimension {
  readonly name: string;
  /** The smaller of the two that are compared. */
  readonly count: number;
  /** The most that the larger may cost, as a multiple. */
  readonly most?: number;
  readonly simulationOf: (transport: TransportName, count: number) => Simulation;
}

const DIMENSIONS: readonly Dimension[] = [
  { name: "queues", count: 50, simulationOf: (each, numjobs) => jobOf(each, { numjobs }) },
  { name: "namespaces", count: 50, simulationOf: withNamespaces },
  {
    name: "hosts",
    count: 20,
    most: 10,
    simulationOf: (each, count) => jobOf(each, { "host.count": count }),
  },
  { name: "I/Os", count: 2000, simulationOf: withIos },
];

function millisecondsOf(simulation: Simulation): number {
  const startMs = performance.now();
  simulate(simulation);
  return performance.now() - startMs;
}

/** In each round, the large run lies between two halves of ten small ones, so that drift cancels. */
function timeRatio(
  transport: TransportName,
  { count, simulationOf }: Dimension,
  rounds: number,
): number {
  const small = simulationOf(transport, count);
  const large = simulationOf(transport, 10 * count);
  const timeFive = (): number => [1, 2, 3, 4, 5].reduce((sum) => sum + millisecondsOf(small), 0);
  return median(
    Array.from({ length: rounds }, () => {
      const beforeMs = timeFive();
      const largeMs = millisecondsOf(large);
      return largeMs / ((beforeMs + timeFive()) / 10);
    }),
  );
}

/** What is live at the end of a run ÷ a tenth of the way in. Every collection is a full one. */
function memoryRatio(transport: TransportName): number {
  const profiler = new GCProfiler();
  setFlagsFromString("--gc-global");
  profiler.start();
  simulate(withIos(transport, MEMORY_IOS));
  const { statistics } = profiler.stop();
  setFlagsFromString("--no-gc-global");
  // The first collection has not yet given back the buffers of earlier runs.
  const liveBytes = statistics
    .slice(1)
    .map(({ afterGC: { heapStatistics: heap } }) => heap.usedHeapSize + heap.externalMemory);
  return liveBytes.at(-1)! / liveBytes[Math.floor(liveBytes.length / 10)]!;
}

const HEADINGS = [
  ...DIMENSIONS.map(({ name, count }) => `time, ${10 * count} ${name} ÷ ${count}`),
  `memory, ${MEMORY_IOS} I/Os ÷ ${MEMORY_IOS / 10}`,
];

export const SIMULATED_SCALING_COLUMNS: readonly string[] = ["transport", ...HEADINGS, "verdict"];

/** For each transport: what ten times as much of each dimension costs, and the limits that it missed. */
export function* measureSimulatedScaling(
  rounds: number,
): Generator<{ cells: string[]; missed: string[] }> {
  for (const transport of TRANSPORT_NAMES) {
    const times = DIMENSIONS.map((dimension) => timeRatio(transport, dimension, rounds));
    const missed = DIMENSIONS.flatMap(({ most = Infinity }, at) =>
      times[at]! > most ? `${HEADINGS[at]} is over ${most}` : [],
    );
    const figures = [...times.map((ratio) => ratio.toFixed(1)), memoryRatio(transport).toFixed(2)];
    yield { cells: [transport, ...figures], missed };
  }
}
