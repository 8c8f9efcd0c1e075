/** Where a search starts besides the priors. From those it may never find a limit, as one far off has no effect. */

import { NS_PER_US } from "@nvmeof/wire";
import { isOnEthernet, megabytesOf } from "./evident.js";
import { type BaselineRun, type DirectionName, isLocal, partsOf, runDepthOf } from "./run.js";
import { demandsOf, ROOM, type Unknown } from "./unknowns.js";

const FEW_COMMANDS = [20, 64];
const SLOW_CPUS = [2, 5];
const FEW_CORES = [1, 3];
const CROWDING = 0.7;

type Reading = Partial<Record<string, number>>;

/** The least time that I/Os of this direction would take alone, if it grew as this power of the depth. */
function quickestUs(
  runs: readonly BaselineRun[],
  wanted: DirectionName,
  power: number,
): number | undefined {
  const timesNs = runs.flatMap((run) =>
    partsOf(run).flatMap(({ direction, meanNs }) =>
      direction === wanted && meanNs ? meanNs / (runDepthOf(run) / run.drives) ** power : [],
    ),
  );
  return timesNs.length > 0 ? Math.min(...timesNs) / NS_PER_US : undefined;
}

/** Each is one simple reading of the runs, as values for the unknowns. */
export function guessesOf(
  unknowns: readonly Unknown[],
  runs: readonly BaselineRun[],
  gbps: number,
): number[][] {
  const demands = demandsOf(runs);
  const roomy: Reading = Object.fromEntries(
    Object.entries(demands).map(([key, most]) => [key, ROOM * most!]),
  );
  const readUs = quickestUs(runs, "read", 0) ?? 0;
  const unqueued = { "ssd.firmwareUs": 0.9 * readUs, "ssd.readUs": 0.1 * readUs };
  const full = { ...demands, ...unqueued };
  const slowerReads = {
    "ssd.readCrowding": CROWDING,
    "ssd.firmwareUs": quickestUs(runs, "read", CROWDING),
  };
  const slowerWrites = {
    "ssd.writeCrowding": CROWDING,
    "ssd.writeUs": quickestUs(runs, "write", CROWDING),
  };
  const linkShare = Math.max(0, ...runs.filter(isOnEthernet).map(megabytesOf)) / 125 / gbps;
  const ofDrive: Reading[] = [
    // Each of the drive's limits was reached, and the quickest read waited for nothing.
    full,
    // Only its controller was full.
    { ...roomy, ...unqueued, "ssd.readIops": demands["ssd.readIops"] },
    // It works on only a few commands at once.
    ...FEW_COMMANDS.map((count) => ({ ...roomy, "ssd.commands": count })),
    // It has no hard limit, and slows as its queue grows.
    { ...roomy, ...slowerReads, ...slowerWrites },
    {
      ...full,
      ...slowerWrites,
      "ssd.writeIops": roomy["ssd.writeIops"],
      "ssd.writeMBps": roomy["ssd.writeMBps"],
    },
  ];
  // The machines are slow, and a core was full.
  const ofCpu = SLOW_CPUS.map((factor) => ({
    ...roomy,
    ...unqueued,
    "host.cpuFactor": factor,
    "target.cpuFactor": factor,
  }));
  // The target has few cores.
  const ofTarget = FEW_CORES.map((cores) => ({
    ...full,
    "target.cores": cores,
    "target.cpuFactor": SLOW_CPUS[0],
  }));
  // Each of the drive's again, with a link that was full.
  const ofLink =
    linkShare > 0 ? ofDrive.map((each) => ({ ...each, "ethernet.usableShare": linkShare })) : [];
  const guesses = [...ofDrive, ...ofCpu, ...(runs.every(isLocal) ? [] : ofTarget), ...ofLink].map(
    (values: Reading) => unknowns.map(({ key, prior }) => values[key] || prior),
  );
  return [...new Map(guesses.map((guess) => [guess.join(), guess])).values()];
}
