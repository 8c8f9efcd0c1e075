/**
 * What a simulation of a run would give, roughly, by queueing theory. It is never reported: it
 * tells the fit which way to go, and real simulations correct it at each step.
 */

import { TRANSPORTS } from "@nvmeof/config";
import type { DriveFigures, Scenario } from "@nvmeof/simulator";
import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { commandsInDrive, driveResourcesOf, unqueuedNsOf } from "./estimate-drive.js";
import { type Demand, resourceOf, equilibriumOf, type Stretch } from "./estimate-queues.js";
import { isOnEthernet } from "./evident.js";
import type { Costs } from "./probes.js";
import {
  type BaselineRun,
  clonesOf,
  type Directions,
  isLocal,
  isRead,
  type Observation,
  type Part,
  partsOf,
  runDepthOf,
  sumOf,
} from "./run.js";

/** Of the keys that the fit moves. */
type Values = Readonly<Partial<Record<string, number>>>;

function demandOf({ streams, hosts }: BaselineRun, parts: readonly Part[]): Demand {
  const isPaced = streams.every(({ restraint }) => restraint);
  // The jobs that have no pace of their own keep their queues full, and so set the run's pace.
  const setters = streams.filter(({ restraint }) => isPaced || !restraint);
  return {
    perNs: parts.map(({ iops }) => iops / NS_PER_S),
    isQueued: parts.map(({ stream }) => setters.includes(stream)),
    queued: hosts * sumOf(setters, ({ numjobs, iodepth }) => numjobs * iodepth),
    isPaced,
  };
}

/** The hosts, the network and the target. The hosts' cores are the first resource. */
function beforeDrives(
  run: BaselineRun,
  rig: Scenario,
  costs: readonly Costs[],
): (values: Values) => Stretch & { hostFactor: number } {
  const parts = partsOf(run);
  const { driver } = TRANSPORTS[run.transport];
  const [ownHost, ownTarget, ownDelay] = ["hostCpuFactor", "targetCpuFactor", "delayUs"].map(
    (name) => `${driver}.${name}`,
  ) as [string, string, string];
  const inCapsuleBytes = driver === "tcp" || driver === "rdma" ? rig[driver].inCapsuleBytes : 0;
  const roundTrips = parts.map((part) => (isRead(part) || part.ioBytes <= inCapsuleBytes ? 1 : 2));
  const [clones, rivals] = [clonesOf(run), runDepthOf(run)];
  return (values) => {
    const host = values["host.cpuFactor"]! * (values[ownHost] ?? 1);
    const target = (values["target.cpuFactor"] ?? rig.target.cpuFactor) * (values[ownTarget] ?? 1);
    const delayUs = isLocal(run) ? 0 : (values["path.delayUs"] ?? 0) + (values[ownDelay] ?? 0);
    const slower = isOnEthernet(run) ? 1 / (values["ethernet.usableShare"] ?? 1) : 1;
    const hostNs = costs.map(({ held }) => host * held.host);
    const targetNs = costs.map(({ held }) => target * held.target);
    const targetCores = Math.min(run.hosts * clones, values["target.cores"] ?? rig.target.cores);
    // Reads and writes cross a link in opposite directions.
    const linksNs = [true, false].map((reads) =>
      costs.map(({ held }, i) =>
        isRead(parts[i]!) === reads ? Math.max(slower * held.link, held.adapter) : 0,
      ),
    );
    const resources = [
      resourceOf(parts, hostNs, run.hosts * Math.min(clones, rig.host.cores)),
      resourceOf(parts, targetNs, targetCores),
      ...linksNs.map((heldNs) => resourceOf(parts, heldNs)),
    ].filter(({ load }) => load > 0);
    const unqueuedNs = costs.map(
      ({ alone, held }, i) =>
        host * alone.host +
        target * alone.target +
        alone.elsewhere +
        (slower - 1) * held.link * (rig.path.switches + 1) +
        roundTrips[i]! * delayUs * NS_PER_US,
    );
    return { unqueuedNs, resources, rivals, hostFactor: host };
  };
}

/** Each stream goes as fast as its latencies let it, or at its own pace. */
function streamsAt(
  run: BaselineRun,
  parts: readonly Part[],
  latenciesNs: readonly number[],
): Directions[] {
  return run.streams.map((stream) => {
    const own = [...parts.keys()].filter((i) => parts[i]!.stream === stream);
    const inFlight = sumOf(own, (i) => parts[i]!.iops * latenciesNs[i]!) / NS_PER_S;
    const unpaced = (run.hosts * stream.numjobs * stream.iodepth) / inFlight;
    const pace = Math.min(unpaced, stream.restraint ? 1 : Infinity);
    const observed = own.map((i) => ({
      iops: pace * parts[i]!.iops,
      ioBytes: parts[i]!.ioBytes,
      meanNs: latenciesNs[i]!,
    }));
    return { read: stream.read && observed[0], write: stream.write && observed.at(-1) };
  });
}

/** `rig` is the run's scenario with which the `costs` were probed. */
export function estimator(
  run: BaselineRun,
  rig: Scenario,
  costs: readonly Costs[],
): (drive: DriveFigures, values: Values) => Observation {
  const parts = partsOf(run);
  const demand = demandOf(run, parts);
  const { perNs } = demand;
  const beforeWith = beforeDrives(run, rig, costs);
  return (drive, values) => {
    const before = beforeWith(values);
    const slots = run.drives * drive.maxCommands;
    const rivals = Math.min(before.rivals, slots);
    const onTheWay = before.unqueuedNs.reduce((sum, ns, i) => sum + perNs[i]! * ns, 0);
    const loadBefore = Math.max(...before.resources.map(({ load }) => load));
    const depth = Math.min(rivals, before.rivals - onTheWay);
    const commands = commandsInDrive(parts, drive, run.drives, depth, loadBefore);
    const drives = {
      unqueuedNs: parts.map((part) => unqueuedNsOf(part, drive, commands)),
      resources: driveResourcesOf(parts, drive, run.drives, rivals).filter(({ load }) => load > 0),
      rivals,
    };
    const { pace, latenciesNs } = equilibriumOf(demand, before, drives, slots);

    // The busier a core is, the more I/Os share each of its wake-ups.
    const idle = 1 - pace * before.resources[0]!.load;
    const busy = costs.reduce(
      (sum, { alone, held }, i) => sum + perNs[i]! * (held.host + idle * (alone.cpu - held.host)),
      0,
    );
    const cpuNs = (before.hostFactor * busy) / sumOf(perNs, Number);
    return { streams: streamsAt(run, parts, latenciesNs), cpuNs };
  };
}
