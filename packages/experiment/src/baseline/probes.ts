/**
 * What an I/O costs outside the drive. Short simulations with an instant drive measure it, so the
 * fit needs to know nothing of how a stack or a transport is modelled.
 */

import type { GroupOutcome, ScenarioSetting, Simulation } from "@nvmeof/simulator";
import { scenarioPart } from "../compare/settings.js";
import { rigOf, simulationOf } from "./rig.js";
import { type BaselineRun, clonesOf, isLocal, type Part, partsOf } from "./run.js";

const PROBE_IOS = 1024;
const MAX_PROBE = { depth: 128, clones: 4 };
/** A core that is slowed this much is the limit, and works in batches as a full one does. */
const SLOWED = 4;

const INSTANT_DRIVE = {
  ...{ "ssd.profile": "optane", "ssd.count": 1, "ssd.pcieGen": 6, "ssd.pcieLanes": 16 },
  ...{ "ssd.readIops": 1e8, "ssd.writeIops": 1e8, "ssd.readMBps": 1e6, "ssd.writeMBps": 1e5 },
  ...{ "ssd.readUs": 0.01, "ssd.writeUs": 0.01, "ssd.programUs": 1, "ssd.units": 64 },
};

/** For one I/O, in ns, with every CPU factor at 1. */
export interface Costs {
  /** With nothing else in flight: its time in each machine and elsewhere, and the host's CPU time. */
  readonly alone: { host: number; target: number; elsewhere: number; cpu: number };
  /** Under load: how long it holds a core, an adapter, and the fullest link. */
  readonly held: { host: number; target: number; adapter: number; link: number };
}

export type Simulate = (simulations: readonly Simulation[]) => Promise<GroupOutcome[][]>;

type Load = readonly [clones: number, depth: number];

/** Enough of the run's own load to show how its I/Os share work, and how its cores hinder each other. */
const loadOf = (run: BaselineRun, { stream }: Part): Load => [
  Math.min(clonesOf(run), MAX_PROBE.clones),
  Math.min(stream.iodepth, MAX_PROBE.depth),
];

/** A job that does only this part: alone, with a full host, and with a full target. */
function probesOf(
  run: BaselineRun,
  part: Part,
  settings: readonly ScenarioSetting[],
): Simulation[] {
  const own = { ...run, hosts: 1 };
  const rig = rigOf(own, settings).filter(({ key }) => !key.startsWith("ssd."));
  const probe = (
    [numjobs, iodepth]: Load,
    hostFactor: number,
    targetFactor: number,
  ): Simulation => {
    const stream = {
      ...{ name: "probe", isRandom: true, isPoisson: false, numjobs, iodepth },
      ...{ read: undefined, write: undefined, [part.direction]: part },
    };
    const factors = { "host.cpuFactor": hostFactor, "target.cpuFactor": targetFactor };
    const keys = scenarioPart({ ...INSTANT_DRIVE, ...factors });
    return simulationOf({ ...own, streams: [stream] }, [...rig, ...keys], PROBE_IOS);
  };
  const load = loadOf(run, part);
  const probes = [probe([1, 1], 1, 1), probe(load, SLOWED, 1)];
  return isLocal(run) ? probes : [...probes, probe(load, 1, SLOWED)];
}

function costsOf([alone, fullHost, fullTarget = fullHost]: GroupOutcome[]): Costs {
  const [host = 0, network = 0, target = 0, ssd = 0] = alone!.legsNs;
  const heldNs = (outcome: GroupOutcome, resource: keyof GroupOutcome["utilisation"]): number =>
    (outcome.utilisation[resource] * outcome.measuredNs) / outcome.ios || 0;
  const cpu = alone!.cpuNs.host / alone!.ios;
  return {
    alone: { host, target, elsewhere: network + ssd, cpu },
    held: {
      host: fullHost!.cpuNs.host / fullHost!.ios / SLOWED,
      target: fullTarget!.cpuNs.target / fullTarget!.ios / SLOWED,
      adapter: heldNs(alone!, "adapter"),
      link: heldNs(alone!, "link"),
    },
  };
}

/** By run, and by part. Parts that are alike share their probes. */
export async function probeCosts(
  runs: readonly BaselineRun[],
  settings: readonly ScenarioSetting[],
  simulate: Simulate,
): Promise<Costs[][]> {
  const keyOf = (run: BaselineRun, part: Part): string =>
    [run.transport, run.stack, part.direction, part.ioBytes, loadOf(run, part)].join();
  const distinct = new Map(
    runs.flatMap((run) => partsOf(run).map((part) => [keyOf(run, part), { run, part }] as const)),
  );
  const probes = [...distinct.values()].map(({ run, part }) => probesOf(run, part, settings));
  const outcomes = (await simulate(probes.flat())).map(([group]) => group!);
  const costs = new Map(
    [...distinct.keys()].map((key, i) => [key, costsOf(outcomes.splice(0, probes[i]!.length))]),
  );
  return runs.map((run) => partsOf(run).map((part) => costs.get(keyOf(run, part))!));
}
