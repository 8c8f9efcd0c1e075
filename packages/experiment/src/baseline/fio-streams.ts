/** How each job loaded the drive. fio's JSON blends all `[global]` sections, so measurements go before options. */

import { groupedBy, NS_PER_S } from "@nvmeof/wire";
import { clonesIn, directionsIn, pooledIn } from "./fio-figures.js";
import { countOf, type Entry, isOn, type Options } from "./fio-report.js";
import { type BaselineRun, iopsOf, type Restraint, type Stream, sumOf, totalOf } from "./run.js";

/** fio's loop takes time too, so a queue that is kept full may be this far from its depth. */
const FULL_WITHIN = 0.08;
/** Polled io_uring reports I/Os in order, so it cannot show two directions' means this far apart. */
const IN_ORDER_RATIO = 1.5;

/** One job's entries. */
export type FioJob = readonly [Entry, ...Entry[]];

function restraintIn(options: Options): Restraint | undefined {
  if (isOn(options.rate) || isOn(options.rate_iops)) return "rate";
  if (isOn(options.flow)) return "flow";
  if (isOn(options.thinktime)) return "thinktime";
  if (isOn(options.fsync) || isOn(options.fdatasync)) return "flushes";
  return undefined;
}

/** `inFlight` is what each clone really kept, if that is known. A limit that it never met is no limit. */
function loadOf(options: Options, inFlight?: number): Pick<Stream, "iodepth" | "restraint"> {
  const isSynchronous = /^(p?v?sync2?|mmap)$/.test(options.ioengine ?? "");
  const stated = isSynchronous ? 1 : countOf(options.iodepth);
  const restraint = restraintIn(options);
  if (inFlight === undefined) return { iodepth: stated, restraint };
  const fills = (depth: number): boolean => Math.abs(inFlight / depth - 1) <= FULL_WITHIN;
  if (fills(stated)) return { iodepth: stated };
  const nearest = countOf(String(Math.round(inFlight)));
  if (fills(nearest) && (!restraint || nearest > stated)) return { iodepth: nearest };
  const iodepth = Math.max(stated, countOf(String(Math.ceil(inFlight))));
  return { iodepth, restraint: restraint ?? "pauses" };
}

function streamOf(job: FioJob): Stream {
  const [{ jobname: name, options }] = job;
  const directions = job.map(directionsIn);
  const numjobs = clonesIn(job);
  const { iops, meanNs } = totalOf(job.map(pooledIn))!;
  return {
    name,
    isRandom: options.rw?.startsWith("rand") === true && options.percentage_random !== "0",
    numjobs,
    ...loadOf(options, meanNs && (iops * meanNs) / NS_PER_S / numjobs),
    isPoisson: options.rate_process === "poisson",
    read: totalOf(directions.map(({ read }) => read)),
    write: totalOf(directions.map(({ write }) => write)),
  };
}

/** Jobs that differ only in their names and places are one stream. */
export function streamsOf(jobs: readonly FioJob[], hosts: number): Stream[] {
  const shapeOf = (stream: Stream): unknown => {
    const { isRandom, iodepth, restraint, read, write } = stream;
    const tenthsOfReads = Math.round((10 * (read?.iops ?? 0)) / iopsOf(stream));
    return [isRandom, iodepth, restraint, read?.ioBytes, write?.ioBytes, tenthsOfReads];
  };
  return groupedBy(jobs.map(streamOf), shapeOf).map((alike) => ({
    ...alike[0],
    name: nameOf(alike),
    numjobs: sumOf(alike, ({ numjobs }) => numjobs) / hosts,
    read: totalOf(alike.map(({ read }) => read)),
    write: totalOf(alike.map(({ write }) => write)),
  }));
}

export function nameOf(jobs: readonly { readonly name: string }[]): string {
  const [first, ...others] = new Set(jobs.map(({ name }) => name));
  return others.length > 2 ? `${first!} + ${others.length} more` : [first, ...others].join(" + ");
}

/** `sqthread_poll` alone polls for submissions only, and completions still come by interrupt. */
export function stackOf(options: Options, streams: readonly Stream[]): BaselineRun["stack"] {
  if (options.ioengine?.includes("spdk")) return "spdk";
  const isOutOfOrder = streams.some(
    ({ iodepth, read, write }) =>
      iodepth > 1 &&
      Math.abs(Math.log((read?.meanNs ?? NaN) / (write?.meanNs ?? NaN))) > Math.log(IN_ORDER_RATIO),
  );
  return isOn(options.hipri) && !isOutOfOrder ? "kernel-polled" : "kernel";
}

/** Whether the job's thread spins while it waits, and so is busy whatever an I/O costs. */
export function spins(options: Options): boolean {
  const { ioengine = "", hipri, sqthread_poll, thinktime } = options;
  const neverWaits = options.iodepth_batch_complete_min === "0";
  return ioengine.includes("spdk") || neverWaits || [hipri, sqthread_poll, thinktime].some(isOn);
}
