import { NS_PER_US } from "@nvmeof/wire";
import type { DriveFigures } from "../hardware/drive-figures.js";
import { type BaselineRun, runDepthOf, iopsOf, type Observed } from "./run.js";

/** A drive with room to spare can do this many times what any run asked of it. */
const ROOM = 2;
/** How much dearer its limits are to move. */
const LIMIT_STIFFNESS = 10;

/** A scenario key that the fit may move. It moves along the logarithm of the value plus `floor`. */
export interface Unknown {
  readonly key: string;
  /** Where it stays unless the runs say otherwise. */
  readonly prior: number;
  readonly min: number;
  readonly max: number;
  /** For a value that may be 0: about the least that matters. */
  readonly floor: number;
  /** How dear it is to move. */
  readonly stiffness: number;
}

/** Those that the runs have something to say about. */
export function unknownsOf(runs: readonly BaselineRun[], drive: DriveFigures): Unknown[] {
  const reads = runs.filter(({ read }) => read);
  const writes = runs.filter(({ write }) => write);
  const varies = (among: readonly BaselineRun[], of: (run: BaselineRun) => unknown): boolean =>
    new Set(among.map(of)).size > 1;
  const unknown = (
    key: string,
    prior: number,
    [min, max]: [number, number],
    { floor = 0, stiffness = 1 } = {},
  ): Unknown => ({ key, prior, min, max, floor, stiffness });
  const readUs = drive.readNs / NS_PER_US;
  const crowding = { floor: 0.2, stiffness: 3 };
  const perKiB = { floor: 0.1 };
  return [
    unknown("host.cpuFactor", 1, [0.01, 100], { stiffness: 3 }),
    unknown("ssd.readIops", drive.readIops, [10, 1e8]),
    unknown("ssd.spread", drive.spread, [0.01, 1]),
    reads.length > 0 && [
      unknown("ssd.readMBps", drive.readMBps, [1, 1e6]),
      unknown("ssd.readUs", readUs, [0.01, 1e5]),
      unknown("ssd.firmwareUs", 0, [0, 1e5], { floor: readUs / 20 }),
      unknown("ssd.units", drive.units, [4, 4096]),
    ],
    varies(reads, runDepthOf) && unknown("ssd.readCrowding", 0, [0, 1], crowding),
    varies(reads, ({ read }) => read!.ioBytes) && unknown("ssd.readUsPerKiB", 0, [0, 1000], perKiB),
    new Set(reads.map(({ read }) => read!.ioBytes)).size > 2 &&
      unknown("ssd.readSizePower", 1, [0.1, 1]),
    varies(reads, ({ streams }) => streams.some(({ isRandom }) => isRandom)) &&
      unknown("ssd.readAhead", 0, [0, 0.99], { floor: 0.5 }),
    writes.length > 0 && [
      unknown("ssd.writeIops", drive.writeIops, [10, 1e8]),
      unknown("ssd.writeMBps", drive.writeMBps, [1, 1e6]),
      unknown("ssd.writeUs", drive.writeNs / NS_PER_US, [0.01, 1e5]),
    ],
    varies(writes, runDepthOf) && unknown("ssd.writeCrowding", 0, [0, 1], crowding),
    varies(writes, ({ write }) => write!.ioBytes) &&
      unknown("ssd.writeUsPerKiB", 0, [0, 1000], perKiB),
    writes.some(({ read }) => read) &&
      unknown("ssd.programUs", drive.programNs / NS_PER_US, [1, 5000]),
  ]
    .flat()
    .filter((each) => each !== false);
}

/** For each of the drive's limits, the most that any run asked of it. */
function demandsOf(runs: readonly BaselineRun[]): Partial<Record<string, number>> {
  const most = (of: (run: BaselineRun) => number): number => Math.max(...runs.map(of));
  const megabytesOf = (side?: Observed): number => (side ? (side.iops * side.ioBytes) / 1e6 : 0);
  return {
    "ssd.readIops": most(iopsOf),
    "ssd.readMBps": most(({ read }) => megabytesOf(read)),
    "ssd.writeIops": most(({ write }) => write?.iops ?? 0),
    "ssd.writeMBps": most(({ write }) => megabytesOf(write)),
  };
}

/**
 * The runs read at face value: each limit was reached, and the quickest read waited for nothing. A
 * search that starts from the profile may never find a limit, as one far off has no effect.
 */
export function faceValuesOf(unknowns: readonly Unknown[], runs: readonly BaselineRun[]): number[] {
  const readUs = Math.min(...runs.map(({ read }) => read?.meanNs ?? Infinity)) / NS_PER_US;
  const values: Partial<Record<string, number>> = {
    ...demandsOf(runs),
    ...(readUs < Infinity && { "ssd.firmwareUs": 0.9 * readUs, "ssd.readUs": 0.1 * readUs }),
  };
  return unknowns.map(({ key, prior }) => values[key] ?? prior);
}

/**
 * The same unknowns, inclined to explain a latency by a delay and not by a queue. Beside a limit
 * that is only just reached, latency is so steep that the estimate is no guide.
 */
export function withRoomToSpare(
  unknowns: readonly Unknown[],
  runs: readonly BaselineRun[],
): Unknown[] {
  // The last two set a limit between them, and stay near the profile's.
  const demands: Partial<Record<string, number>> = {
    ...demandsOf(runs),
    "ssd.readUs": 0,
    "ssd.units": 0,
  };
  return unknowns.map((each) => {
    const demand = demands[each.key];
    if (demand === undefined) return each;
    const prior = Math.min(Math.max(each.prior, ROOM * demand), each.max);
    return { ...each, prior, stiffness: LIMIT_STIFFNESS * each.stiffness };
  });
}
