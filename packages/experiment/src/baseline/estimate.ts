/**
 * What a simulation of a run would give, roughly, by queueing theory. It is never reported: it
 * tells the fit which way to go, and real simulations correct it at each step.
 */

import { TRANSPORTS } from "@nvmeof/config";
import type { DriveFigures, Scenario } from "@nvmeof/simulator";
import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import {
  commandsInDrive,
  driveResourcesOf,
  type Resource,
  resourceOf,
  SHARPNESS,
  unqueuedNsOf,
} from "./estimate-drive.js";
import type { Costs } from "./probes.js";
import {
  type BaselineRun,
  clonesOf,
  isLocal,
  isRead,
  type Observation,
  type Observed,
  type Part,
  partsOf,
  runDepthOf,
  sumOf,
} from "./run.js";

const HALVINGS = 16;

/** The hardware to estimate, by the values of the keys that the fit moves. */
export interface Sketch {
  readonly drive: DriveFigures;
  readonly values: Readonly<Partial<Record<string, number>>>;
}

/** By halving, the largest value from 0 to `most` that passes. */
function largestUpTo(most: number, passes: (value: number) => boolean): number {
  if (passes(most)) return most;
  let [low, high] = [0, most];
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low || high;
}

/** `rig` is the run's scenario with which the `costs` were probed. */
export function estimator(
  run: BaselineRun,
  rig: Scenario,
  costs: readonly Costs[],
): (sketch: Sketch) => Observation {
  const parts = partsOf(run);
  const { driver } = TRANSPORTS[run.transport];
  const depth = runDepthOf(run);
  const hostCores = run.hosts * Math.min(clonesOf(run), rig.host.cores);
  const isOnEthernet = TRANSPORTS[run.transport].medium === "ethernet";
  const isPaced = run.streams.every(({ restraint }) => restraint);
  // The jobs that have no pace of their own keep their queues full, and so set the run's pace.
  const setsPace = parts.map(({ stream }) => isPaced || !stream.restraint);
  const queued = sumOf(run.streams, ({ restraint, numjobs, iodepth }) =>
    isPaced || !restraint ? run.hosts * numjobs * iodepth : 0,
  );
  const perNs = parts.map(({ iops }) => iops / NS_PER_S);
  const totalPerNs = sumOf(perNs, Number);
  const inFlightAt = (pace: number, latenciesNs: readonly number[]): number =>
    latenciesNs.reduce((sum, ns, i) => (setsPace[i] ? sum + pace * perNs[i]! * ns : sum), 0);
  const inCapsuleBytes = driver === "tcp" || driver === "rdma" ? rig[driver].inCapsuleBytes : 0;
  const roundTrips = parts.map((part) => (isRead(part) || part.ioBytes <= inCapsuleBytes ? 1 : 2));

  return ({ drive, values }) => {
    const factorOf = (machine: "host" | "target"): number =>
      (values[`${machine}.cpuFactor`] ?? rig[machine].cpuFactor) *
      (values[`${driver}.${machine}CpuFactor`] ?? 1);
    const [host, target] = [factorOf("host"), factorOf("target")];
    const delayUs = isLocal(run)
      ? 0
      : (values["path.delayUs"] ?? 0) + (values[`${driver}.delayUs`] ?? 0);
    const slower = isOnEthernet ? 1 / (values["ethernet.usableShare"] ?? 1) : 1;
    const admitted = Math.min(depth, run.drives * drive.maxCommands);
    const inDrive = driveResourcesOf(parts, drive, run.drives, admitted).filter(
      ({ load }) => load > 0,
    );
    const targetCores = Math.min(
      run.hosts * clonesOf(run),
      values["target.cores"] ?? rig.target.cores,
    );
    const hostCpu = resourceOf(
      parts,
      costs.map(({ held }) => host * held.host),
      hostCores,
    );
    const outside = [
      hostCpu,
      resourceOf(
        parts,
        costs.map(({ held }) => target * held.target),
        targetCores,
      ),
      // Reads and writes cross a link in opposite directions.
      ...[true, false].map((reads) =>
        resourceOf(
          parts,
          costs.map(({ held }, i) =>
            isRead(parts[i]!) === reads ? Math.max(slower * held.link, held.adapter) : 0,
          ),
        ),
      ),
    ].filter(({ load }) => load > 0);
    const outsideNs = costs.map(
      ({ alone, held }, i) =>
        host * alone.host +
        target * alone.target +
        alone.elsewhere +
        (slower - 1) * held.link * (rig.path.switches + 1) +
        roundTrips[i]! * delayUs * NS_PER_US,
    );
    const onTheWay = outsideNs.reduce((sum, ns, i) => sum + perNs[i]! * ns, 0);
    const loadBefore = Math.max(...outside.map(({ load }) => load));
    const commands = commandsInDrive(
      parts,
      drive,
      run.drives,
      Math.min(admitted, depth - onTheWay),
      loadBefore,
    );
    const unqueuedNs = parts.map((part) => unqueuedNsOf(part, drive, commands));

    // `pace` is the run's speed, as a multiple of what was measured.
    const withWaits = (
      startNs: readonly number[],
      among: readonly Resource[],
      rivals: number,
      pace: number,
    ): number[] => {
      const timesNs = [...startNs];
      for (const { load, turnNs, foundNs = 0, waits } of among) {
        const busy = (pace * load * (rivals - 1)) / rivals;
        const waitNs = ((turnNs / 2) * busy + pace * foundNs) / (1 - busy);
        for (let i = 0; i < waits.length; i++) timesNs[i]! += waits[i]! * waitNs;
      }
      return timesNs;
    };
    // By Little's law, how many more I/Os the jobs have in flight, and the drives could take on.
    const stateAt = (pace: number): { timesNs: number[]; spare: number; slots: number } => {
      const driveNs = withWaits(unqueuedNs, inDrive, admitted, pace);
      const timesNs = withWaits(
        driveNs.map((ns, i) => ns + outsideNs[i]!),
        outside,
        depth,
        pace,
      );
      const taken = driveNs.reduce((sum, ns, i) => sum + pace * perNs[i]! * ns, 0);
      return {
        timesNs,
        spare: queued - inFlightAt(pace, timesNs),
        slots: run.drives * drive.maxCommands - taken,
      };
    };
    const isPossible = (pace: number): boolean => {
      const { spare, slots } = stateAt(pace);
      return spare >= 0 && slots >= 0;
    };
    const resources = [...inDrive, ...outside];
    const fullest = Math.max(...resources.map(({ load }) => load));
    const pace = largestUpTo(
      Math.min(1 / fullest, isPaced ? 1 : queued / inFlightAt(1, unqueuedNs)),
      isPossible,
    );

    // The rest of the queue waits at whatever is full, or, for want of a slot, before the drive.
    const { timesNs, spare, slots } = stateAt(pace);
    const rest = isPaced && pace === 1 ? 0 : Math.max(spare, 0);
    const blocked = parts.map((_, i) =>
      sumOf(resources, ({ load, blocks }) => blocks[i]! * (load / fullest) ** SHARPNESS),
    );
    const blockedNs =
      Math.max(Math.min(rest, slots), 0) / (inFlightAt(pace, blocked) + Number.MIN_VALUE);
    const beforeNs =
      Math.max(rest - slots, 0) /
      inFlightAt(
        pace,
        parts.map(() => 1),
      );
    const latenciesNs = timesNs.map(
      (ns, i) => ns + beforeNs + Math.min(blockedNs * blocked[i]! || 0, NS_PER_S),
    );

    const streams = run.streams.map((stream) => {
      const inFlight = sumOf(
        [...parts.keys()].filter((i) => parts[i]!.stream === stream),
        (i) => perNs[i]! * latenciesNs[i]!,
      );
      const unpaced = (run.hosts * stream.numjobs * stream.iodepth) / inFlight;
      const observed = (direction: Part["direction"]): Observed | undefined => {
        const i = parts.findIndex((part) => part.stream === stream && part.direction === direction);
        if (i < 0) return undefined;
        const iops = parts[i]!.iops * Math.min(unpaced, stream.restraint ? 1 : Infinity);
        return { iops, ioBytes: parts[i]!.ioBytes, meanNs: latenciesNs[i]! };
      };
      return { read: observed("read"), write: observed("write") };
    });
    // The busier a core is, the more I/Os share each of its wake-ups.
    const idle = 1 - pace * hostCpu.load;
    const cpuNs = costs.reduce(
      (sum, { alone, held }, i) => sum + perNs[i]! * (held.host + idle * (alone.cpu - held.host)),
      0,
    );
    return { streams, cpuNs: (host * cpuNs) / totalPerNs };
  };
}
