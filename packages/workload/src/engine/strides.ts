import type { Random } from "@nvmeof/wire";
import { type Direction, type Job, RW_MODES, trimsBeforeWriting } from "../jobs/job.js";
import { type Region, roundDown, roundUp } from "../regions.js";
import type { Io } from "./io.js";
import { newWalk, type Walk } from "./walks.js";

/**
 * `zonemode=strided`: moves `zonesize` bytes within a stretch of `zonerange`, skips `zoneskip`, and
 * so on to the end of the region. The reads and the writes of a mix move on together.
 */
export class Strides {
  readonly #job: Job;
  readonly #region: Region;
  readonly #hotSpot: number;
  readonly #random: Random;
  /** Where the present zone begins in the region, and what has been moved in it. */
  #position = 0;
  #movedBytes = 0;
  /** By direction: the walks of the present zone. */
  #walks: (Walk | undefined)[] = [];

  constructor(job: Job, region: Region, hotSpot: number, random: Random) {
    this.#job = job;
    this.#region = region;
    this.#hotSpot = hotSpot;
    this.#random = random;
  }

  walkFor(direction: Direction): Walk {
    return { next: (io) => this.#next(direction, io) };
  }

  #next(direction: Direction, io: Io): void {
    const job = this.#job;
    const { zoneBytes, zoneRangeBytes, zoneSkipBytes } = job;
    const { sizeBytes } = this.#region;
    const { minBytes } = job.sizes[direction];
    if (this.#movedBytes >= zoneBytes) this.#enter(this.#position + zoneRangeBytes + zoneSkipBytes);
    // The end of the region may cut the last zone short, and then it is gone through only once.
    const roomBytes = sizeBytes - this.#position;
    const isCut = roomBytes < this.#reachOf(direction);
    if (isCut && this.#movedBytes + minBytes > roomBytes) this.#enter(0);
    if (this.#movedBytes % zoneRangeBytes === 0) this.#walks = [];
    (this.#walks[direction] ??= this.#newWalk(direction)).next(io);
    // fio counts both the trim and the write that follows it.
    this.#movedBytes += trimsBeforeWriting(job) ? 2 * io.length : io.length;
  }

  #enter(position: number): void {
    this.#position = position;
    this.#movedBytes = 0;
  }

  /** How far into a zone the I/Os may reach. A sequential one need only begin within it. */
  #reachOf(direction: Direction): number {
    const { rw, zoneRangeBytes, sizes } = this.#job;
    return RW_MODES[rw].random
      ? zoneRangeBytes
      : roundUp(zoneRangeBytes, sizes[direction].minBytes);
  }

  #newWalk(direction: Direction): Walk {
    const job = this.#job;
    const startBytes = this.#region.startBytes + this.#position;
    const sizeBytes = Math.min(this.#reachOf(direction), this.#region.sizeBytes - this.#position);
    return newWalk({ job, startBytes, sizeBytes, hotSpot: this.#hotSpot }, direction, this.#random);
  }
}

/** What a job moves until the end of its region cuts a zone short, where fio ends a pass. */
export function bytesUntilCut(job: Job, sizeBytes: number, ioBytes: number): number {
  const strideBytes = job.zoneRangeBytes + job.zoneSkipBytes;
  const neededBytes = roundUp(Math.min(job.zoneBytes, job.zoneRangeBytes), ioBytes);
  const wholeZones = Math.max(0, Math.floor((sizeBytes - neededBytes) / strideBytes) + 1);
  const restBytes = sizeBytes - wholeZones * strideBytes;
  if (restBytes <= 0) return Infinity;
  return wholeZones * roundUp(job.zoneBytes, ioBytes) + roundDown(restBytes, ioBytes);
}
