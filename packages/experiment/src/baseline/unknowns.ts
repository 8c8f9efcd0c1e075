/** The scenario keys that a fit may move, and where each stays unless the runs say otherwise. */

import { TRANSPORTS } from "@nvmeof/config";
import {
  type DriveFigures,
  figuresOf,
  type Scenario,
  scenarioOf,
  type ScenarioSetting,
} from "@nvmeof/simulator";
import { NS_PER_US } from "@nvmeof/wire";
import { gbpsOf, isOnEthernet, statedGbpsOf } from "./evident.js";
import { isStated } from "./rig.js";
import {
  type BaselineRun,
  clonesOf,
  DIRECTIONS,
  iopsOf,
  isLocal,
  totalOf,
  isRead,
  type Part,
  partsOf,
  runDepthOf,
  sumOf,
} from "./run.js";

/** A drive with room to spare can do this many times what a run asked of it. */
export const ROOM = 2;
/** One that was not the limit of a run can do at least this many times what that asked. */
const LEAST_ROOM = 1.25;
/** How much dearer its limits are to move. */
const LIMIT_STIFFNESS = 10;
/** So many at once that they limit nothing. */
const MANY_COMMANDS = 1024;
const DEEP = { iodepth: 32, iops: 20_000 };
const CPU_RANGE = [0.1, 50] as const;
/** Framing and others' traffic leave at least this share of a link's stated rate. */
const LEAST_SHARE = 0.6;
/** So a run whose data is less than this share of that rate was not held back by the link. */
export const FAR_BELOW_LINK = 0.5;

/** It moves along the logarithm of the value plus `floor`. */
export interface Unknown {
  readonly key: string;
  readonly prior: number;
  readonly min: number;
  readonly max: number;
  /** For a value that may be 0: about the least that matters. */
  readonly floor: number;
  /** How dear it is to move. */
  readonly stiffness: number;
  readonly isWhole?: boolean;
  /** Another key, whose move from its own prior carries this one's prior along. */
  readonly follows?: string;
}

function unknown(
  key: string,
  prior: number,
  [min, max]: readonly [number, number],
  rest: Partial<Unknown> = {},
): Unknown {
  return {
    key,
    prior: Math.min(Math.max(prior, min), max),
    min,
    max,
    floor: 0,
    stiffness: 1,
    ...rest,
  };
}

/** For each of a drive's limits, the most that any of the runs asked of it. */
export function demandsOf(runs: readonly BaselineRun[]): Partial<Record<string, number>> {
  const most = (of: (part: Part) => number): number =>
    Math.max(0, ...runs.map((run) => sumOf(partsOf(run), of) / run.drives));
  const megabytes = ({ iops, ioBytes }: Part): number => (iops * ioBytes) / 1e6;
  return {
    "ssd.readIops": most(({ iops }) => iops),
    "ssd.readMBps": most((part) => (isRead(part) ? megabytes(part) : 0)),
    "ssd.writeIops": most((part) => (isRead(part) ? 0 : part.iops)),
    "ssd.writeMBps": most((part) => (isRead(part) ? 0 : megabytes(part))),
  };
}

function withRoomFor(each: Unknown, demand = 0): Unknown {
  return { ...each, prior: Math.min(Math.max(each.prior, ROOM * demand), each.max) };
}

/**
 * Deep queues of one depth, each fast enough to keep a core busy, cannot tell a delay from a limit.
 * A limit is then by far the likelier, and a delay that was fitted to them would be wildly wrong.
 */
function showDelays(parts: readonly Part[]): boolean {
  const mayFillCore = ({ stream }: Part): boolean =>
    !stream.restraint &&
    stream.iodepth >= DEEP.iodepth &&
    iopsOf(stream) / stream.numjobs >= DEEP.iops;
  return !parts.every(mayFillCore) || new Set(parts.map(({ stream }) => stream.iodepth)).size > 1;
}

/** Those that the runs have something to say about. */
function driveUnknownsOf(runs: readonly BaselineRun[], drive: DriveFigures): Unknown[] {
  const parts = runs.flatMap((run) => partsOf(run).map((part) => ({ ...part, run })));
  const reads = parts.filter(isRead);
  const writes = parts.filter((part) => !isRead(part));
  const mixed = writes.filter(({ run }) => partsOf(run).some(isRead));
  const kinds = (among: typeof parts, of: (part: (typeof parts)[number]) => unknown): number =>
    new Set(among.map(of)).size;
  const depths = (among: typeof parts): number =>
    kinds(among, ({ run }) => runDepthOf(run) / run.drives);
  const sizes = (among: typeof parts): number => kinds(among, ({ ioBytes }) => ioBytes);
  const readUs = drive.readNs / NS_PER_US;
  const longestUs = (among: typeof parts): number => (showDelays(among) ? 1e5 : 2 * readUs);
  const crowding = { floor: 0.5, stiffness: 8 };
  const perKiB = { floor: 0.1 };
  const largestKiB = Math.max(...reads.map(({ ioBytes }) => ioBytes)) / 1024;
  return [
    // Behind a fabric, a low ceiling on IOPS is far more often a core's than a drive's.
    unknown("ssd.readIops", drive.readIops, [10, 1e8], { stiffness: runs.some(isLocal) ? 1 : 4 }),
    reads.length > 0 && [
      unknown("ssd.readMBps", drive.readMBps, [1, 1e6]),
      unknown("ssd.readUs", readUs, [0.01, longestUs(reads)]),
      unknown("ssd.firmwareUs", 0, [0, longestUs(reads)], { floor: readUs / 20 }),
      unknown("ssd.units", drive.units, [4, 1024], { isWhole: true }),
    ],
    depths(reads) > 1 && unknown("ssd.readCrowding", 0, [0, 1], crowding),
    sizes(reads) > 1 && unknown("ssd.readUsPerKiB", 0, [0, 1000], perKiB),
    kinds(reads, ({ ioBytes }) => Math.min(ioBytes, drive.pageBytes)) > 1 &&
      unknown("ssd.wholePageUs", 0, [0, 1e5], { floor: readUs / 5 }),
    sizes(reads) > 2 && [
      unknown("ssd.readSizePower", 1, [0.1, 1]),
      unknown("ssd.readKneeKiB", largestKiB, [4, 65_536]),
    ],
    kinds(reads, ({ stream }) => stream.isRandom) > 1 &&
      unknown("ssd.readAhead", 0, [0, 0.99], { floor: 0.5 }),
    writes.length > 0 && [
      unknown("ssd.writeIops", drive.writeIops, [10, 1e8]),
      unknown("ssd.writeMBps", drive.writeMBps, [1, 1e6]),
      unknown("ssd.writeUs", drive.writeNs / NS_PER_US, [0.01, longestUs(writes)]),
    ],
    depths(writes) > 1 && unknown("ssd.writeCrowding", 0, [0, 1], crowding),
    sizes(writes) > 1 && unknown("ssd.writeUsPerKiB", 0, [0, 1000], perKiB),
    mixed.length > 0 && [
      unknown("ssd.programUs", drive.programNs / NS_PER_US, [1, 5000]),
      unknown("ssd.commands", MANY_COMMANDS, [4, 4096], { isWhole: true, stiffness: 0.3 }),
      unknown("ssd.turnaroundUs", 0, [0, 1e5], { floor: 0.5 }),
    ],
    sizes(mixed) > 1 && unknown("ssd.turnaroundUsPerKiB", 0, [0, 1000], { floor: 0.05 }),
  ]
    .flat()
    .filter((each) => each !== false);
}

/**
 * Runs over one fabric cannot tell its driver's costs from the machines' speed, nor its delays from
 * the path's. The stiffnesses share them out: machines differ more than drivers do, a target is
 * likely to resemble its host, and a driver can add some microseconds but never hundreds.
 */
function fabricUnknownsOf(runs: readonly BaselineRun[], target: Scenario["target"]): Unknown[] {
  const drivers = new Set(runs.flatMap(({ transport }) => TRANSPORTS[transport].driver ?? []));
  if (drivers.size === 0) return [];
  const delays = [
    unknown("path.delayUs", 0, [0, 1e6], { floor: 10, stiffness: 2 }),
    ...[...drivers].map((driver) =>
      unknown(`${driver}.delayUs`, 0, [0, 200], { floor: 100, stiffness: 20 }),
    ),
  ];
  return [
    unknown("target.cpuFactor", 1, CPU_RANGE, { stiffness: 6, follows: "host.cpuFactor" }),
    ...(runs.some((run) => !isLocal(run) && run.hosts * clonesOf(run) > 1)
      ? [
          unknown("target.cores", target.cores, [target.controllers, 256], {
            stiffness: 4,
            isWhole: true,
          }),
        ]
      : []),
    ...[...drivers].flatMap((driver) => [
      unknown(`${driver}.hostCpuFactor`, 1, CPU_RANGE, { stiffness: 8 }),
      unknown(`${driver}.targetCpuFactor`, 1, CPU_RANGE, { stiffness: 8 }),
    ]),
    ...(showDelays(runs.filter((run) => !isLocal(run)).flatMap(partsOf)) ? delays : []),
  ];
}

/**
 * The share slows every fabric on Ethernet, so it must not take up a limit of one driver's. Where no
 * rate is stated, it stands for the rate as well, and may be far lower.
 */
function linkUnknownsOf(runs: readonly BaselineRun[], statedGbps?: number): Unknown[] {
  const mayFill = (run: BaselineRun): boolean =>
    isOnEthernet(run) && gbpsOf(run) >= FAR_BELOW_LINK * (statedGbps ?? 0);
  const range = [statedGbps ? LEAST_SHARE : 0.01, 1] as const;
  return runs.some(mayFill) ? [unknown("ethernet.usableShare", 1, range, { stiffness: 4 })] : [];
}

/** Whether the run shows that something other than this limit of the drive's set its pace. */
function fallsShortOf(key: string, run: BaselineRun): boolean {
  if (run.isCpuBound || run.streams.every(({ restraint }) => restraint)) return true;
  // Writes that had filled the drive's buffer would wait longer than the reads beside them.
  const [read, write] = DIRECTIONS.map((each) =>
    totalOf(run.streams.map((stream) => stream[each])),
  );
  return key.startsWith("ssd.write") && (write?.meanNs ?? NaN) < LEAST_ROOM * (read?.meanNs ?? NaN);
}

/** A limit lies beyond what such runs asked, unless another run, which may have met it, is near. */
function beyondUnreached(each: Unknown, runs: readonly BaselineRun[]): Unknown {
  const [short = 0, other = 0] = [true, false].map(
    (wanted) => demandsOf(runs.filter((run) => fallsShortOf(each.key, run) === wanted))[each.key],
  );
  if (short <= LEAST_ROOM * other) return each;
  const min = Math.min(Math.max(each.min, Math.ceil(LEAST_ROOM * short)), each.max);
  return { ...withRoomFor(each, short), min };
}

/** What the scenario says of the fabric is known, and is not fitted. */
export function unknownsOf(
  runs: readonly BaselineRun[],
  base: readonly ScenarioSetting[],
  evident: readonly ScenarioSetting[],
  maxCpuFactor: number,
): Unknown[] {
  const { ssd, host, target } = scenarioOf([...base, ...evident]);
  const [least, most] = CPU_RANGE;
  const hostRange = [
    least,
    Math.max(Math.min(Number(maxCpuFactor.toPrecision(4)), most), least),
  ] as const;
  const ofFabric = [
    ...fabricUnknownsOf(runs, target),
    ...linkUnknownsOf(runs, statedGbpsOf(base, evident)),
  ];
  return [
    unknown("host.cpuFactor", host.cpuFactor, hostRange, { stiffness: 4 }),
    ...driveUnknownsOf(runs, figuresOf(ssd)).map((each) => beyondUnreached(each, runs)),
    ...ofFabric.filter(({ key }) => !isStated(base, key)),
  ];
}

/**
 * The same unknowns, inclined to explain a latency by a delay and not by a queue. Beside a limit
 * that is only just reached, latency is so steep that the estimate is no guide.
 */
export function withRoomToSpare(
  unknowns: readonly Unknown[],
  runs: readonly BaselineRun[],
): Unknown[] {
  // A read's time and the count of units set a limit between them, and stay near the profile's.
  const demands: Partial<Record<string, number>> = {
    ...demandsOf(runs),
    "ssd.readUs": 0,
    "ssd.units": 0,
  };
  return unknowns.map((each) => {
    const demand = demands[each.key];
    if (demand === undefined) return each;
    return { ...withRoomFor(each, demand), stiffness: LIMIT_STIFFNESS * each.stiffness };
  });
}
