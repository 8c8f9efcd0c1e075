import { NS_PER_S } from "@nvmeof/wire";
import {
  bufferingNsOf,
  type DriveFigures,
  firmwareNsOf,
  nsPerByte,
  smallestWriteBytesOf,
} from "../hardware/drive-figures.js";
import { PCIE, type Profiles } from "../profiles.js";
import { type BaselineRun, runDepthOf, iopsOf, type Observation, sumOf } from "./run.js";

/** The 99th percentile of a normal distribution, in standard deviations. */
const Z_99 = 2.33;
const HALVINGS = 18;

/** What an estimate needs to know of the hardware. */
export interface Sketch {
  readonly drive: DriveFigures;
  readonly cpuFactor: number;
  readonly cores: number;
  readonly stacks: Profiles["stacks"];
}

/**
 * What a simulation of a run would give, roughly, by queueing theory. It is never reported: it
 * tells the fit which way to go, and real simulations correct it at each step.
 */
export function estimate(run: BaselineRun, sketch: Sketch): Observation {
  const { drive, cpuFactor, cores, stacks } = sketch;
  const depth = runDepthOf(run);
  const clones = sumOf(run.streams, ({ numjobs }) => numjobs);
  const isRandom = run.streams.some((stream) => stream.isRandom);
  const reads = (run.read?.iops ?? 0) / iopsOf(run);
  const writes = 1 - reads;
  const readBytes = run.read?.ioBytes ?? 0;
  const writeBytes = run.write?.ioBytes ?? 0;

  const stack = stacks[run.stack];
  const mapNs = (reads * readBytes + writes * writeBytes) * stack.mapNsPerByte;
  const pathNs = stack.submitNs + stack.reapNs + stack.driveSubmitNs + stack.driveCompleteNs;
  const workNs = cpuFactor * (pathNs + mapNs);
  const wakingNs = cpuFactor * (stack.wakeUpNs + stack.systemCallNs + stack.driveInterruptNs);
  const fixedNs = workNs + wakingNs + stack.idleExitNs + 4 * PCIE.crossingNs;

  const share = isRandom ? 1 : 1 - drive.readAhead;
  const senseNs = share * drive.readNs;
  const pages = Math.max(readBytes / drive.pageBytes, 1);
  const wearBytes = isRandom ? Math.max(writeBytes, smallestWriteBytesOf(drive)) : writeBytes;
  const transferNs = readBytes * nsPerByte(drive.readMBps);
  // The time for which one I/O holds each resource.
  const sensingNs = (reads * pages * senseNs) / drive.units;
  const drainingNs = writes * wearBytes * nsPerByte(drive.writeMBps);
  const busNs = reads * transferNs;
  const sharedNs = Math.max(NS_PER_S / drive.readIops, workNs / Math.min(clones, cores));

  const others = (depth - 1) / depth;
  const queueing = (busy: number): number => busy / (1 - Math.min(busy, 0.9999));
  const isPaced = run.streams.every((stream) => stream.isPaced);
  const pacedPerNs = iopsOf(run) / NS_PER_S;
  const inDrive = isPaced
    ? Math.max(pacedPerNs * ((run.read ?? run.write)!.meanNs ?? 0), 1)
    : depth;
  const readAloneNs = senseNs + share * firmwareNsOf(drive, readBytes, inDrive) + transferNs;
  const writeAloneNs =
    bufferingNsOf(drive, writeBytes, inDrive) + writeBytes * nsPerByte(drive.readMBps);
  const latenciesAt = (perNs: number): [readNs: number, writeNs: number] => {
    const behindReadsNs = (senseNs / 2) * queueing(others * perNs * sensingNs);
    const behindWritesNs = (drive.programNs / 2) * Math.min(perNs * drainingNs, 1);
    const waitNs = (behindReadsNs + behindWritesNs) * (1 + Math.log(pages) / 2);

    const hostNs = fixedNs + (sharedNs / 2) * Math.min(queueing(others * perNs * sharedNs), depth);
    return [hostNs + readAloneNs + waitNs, hostNs + writeAloneNs];
  };
  const meanOf = ([readNs, writeNs]: [number, number]): number => reads * readNs + writes * writeNs;

  const slowestNs = Math.max(sensingNs + drainingNs, busNs, sharedNs);
  // Little's law, solved by halving.
  let [perNs, tooMany] = [0, Math.min(1 / slowestNs, isPaced ? pacedPerNs : Infinity)];
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (perNs + tooMany) / 2;
    if (middle * meanOf(latenciesAt(middle)) < depth) perNs = middle;
    else tooMany = middle;
  }
  perNs = tooMany;
  const [readNs, writeNs] = latenciesAt(perNs);

  // The rest of the queue waits at whatever is full.
  const isHeldBack = isPaced && perNs >= pacedPerNs;
  const restNs = isHeldBack ? 0 : Math.max(depth / perNs - meanOf([readNs, writeNs]), 0);

  const [readsWait, writesWait] =
    slowestNs === sharedNs ? [1, 1] : slowestNs === busNs || writes === 0 ? [1, 0] : [0, 1];
  const waiters = readsWait * reads + writesWait * writes;
  const variance = Math.log(1 + drive.spread ** 2);
  const tail = Math.exp(Z_99 * Math.sqrt(variance) - variance / 2);
  const observed = (part: number, ioBytes: number, meanNs: number): Observation["read"] => ({
    iops: part * perNs * NS_PER_S,
    ioBytes,
    meanNs,
    p99Ns: fixedNs + (meanNs - fixedNs) * tail,
  });
  return {
    read: run.read && observed(reads, readBytes, readNs + (readsWait * restNs) / waiters),
    write: run.write && observed(writes, writeBytes, writeNs + (writesWait * restNs) / waiters),
    cpuNs: workNs + wakingNs * (1 - (perNs * workNs) / Math.min(clones, cores)),
  };
}
