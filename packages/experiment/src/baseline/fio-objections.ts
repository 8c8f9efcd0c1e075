/** Why a run says nothing true of the drive. Each reason can follow "as". */

import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { directionsIn, isUnified, pooledIn, runtimeMsOf } from "./fio-figures.js";
import { type Entry, isOn } from "./fio-report.js";
import type { FioJob } from "./fio-streams.js";
import { isLocal, sumOf } from "./run.js";
import type { BaselineSource } from "./sources.js";

const MAX_IO_BYTES = 2 ** 26;
const MIN_IOS = 32;
/** Jobs ran together if the shortest lasted this share of the longest's time. */
const TOGETHER = 0.75;
/** A buffered read that is quicker than this time and a copy at this rate has met no drive. */
const CACHED = { ns: 10 * NS_PER_US, nsPerByte: 0.15 };

const NO_DRIVE =
  /^(null|cpuio|net|netsplice|rdma|exec|f?truncate|falloc|(file|dir)(create|stat|delete))$/;
const NO_BLOCK_DEVICE =
  /^(rbd|rados|http|nfs|nbd|libiscsi|libhdfs|gfapi.*|dfs|libpmem|dev-dax|pmemblk)$/;

export function isBuffered({ options }: Entry): boolean {
  const { direct, buffered, ioengine = "" } = options;
  return !isOn(direct) && buffered !== "0" && !/spdk|_cmd|xnvme|libblkio|^sg$/.test(ioengine);
}

function cacheObjectionTo(entry: Entry): string | undefined {
  if (!isBuffered(entry)) return undefined;
  const { read, write } = directionsIn(entry);
  const { sync, rw } = entry.options;
  if (write && rw !== undefined && (!isOn(sync) || sync === "none"))
    return "without direct=1 its writes ended in the page cache";
  const readNs = read && (read.meanNs ?? NS_PER_S / read.iops);
  return read && readNs! < CACHED.ns + read.ioBytes * CACHED.nsPerByte
    ? "without direct=1 its reads came from the page cache"
    : undefined;
}

function objectionToEntry(entry: Entry, source: BaselineSource): string | undefined {
  const { ioengine = "", rw = "", filename = "", verify } = entry.options;
  const { read, write } = directionsIn(entry);
  const [, fabric] = /trtype=(tcp|rdma|fc)/i.exec(filename) ?? [];
  if (entry.error !== 0) return `it failed with error ${entry.error}`;
  if (NO_DRIVE.test(ioengine)) return `its engine, ${ioengine}, reads and writes no drive`;
  if (NO_BLOCK_DEVICE.test(ioengine)) return `its engine, ${ioengine}, uses no block device`;
  if (/^\/dev\/(null|zero|shm\/|nullb\d|ram\d|zram\d)/.test(filename) && isLocal(source))
    return `${filename} is memory, and no drive`;
  if (fabric && isLocal(source))
    return `it ran over ${fabric}; name the fabric, as in ${/rdma/i.test(fabric) ? "roce" : fabric.toLowerCase()}=FILE`;
  if (entry.trim?.iops || (isUnified(entry) && rw.includes("trim"))) return "it trims";
  if (!read && !write) return "it shows no reads and no writes";
  if ([read, write].some((each) => each && (each.ioBytes === 0 || each.ioBytes > MAX_IO_BYTES)))
    return "its bandwidth and IOPS give no size of I/O from 512 bytes to 64 MiB";
  if (verify && verify !== "0" && read && write)
    return "it verifies, so its reads and its writes did not run together";
  return cacheObjectionTo(entry);
}

/** For jobs that ran together. One that cannot be used spoils the others, as it shared their drive. */
export function objectionTo(jobs: readonly FioJob[], source: BaselineSource): string | undefined {
  for (const entry of jobs.flat()) {
    const objection = objectionToEntry(entry, source);
    if (objection) return jobs.length > 1 ? `${objection} (job ${entry.jobname})` : objection;
  }
  const runtimesMs = jobs.map((job) => Math.max(...job.map(runtimeMsOf))).filter(Boolean);
  if (Math.min(...runtimesMs) < TOGETHER * Math.max(...runtimesMs))
    return "its jobs ran for different times, so their figures are of different loads";
  const ios = sumOf(jobs.flat(), (entry) => (pooledIn(entry)!.iops * runtimeMsOf(entry)) / 1000);
  if (ios > 0 && ios < MIN_IOS) return `it did only ${Math.round(ios)} I/Os`;
  return undefined;
}
