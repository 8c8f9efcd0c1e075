import type { Random } from "@nvmeof/wire";
import type { Direction } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { filesPerDeviceOf } from "../regions.js";
import type { Io } from "./io.js";
import { newWalk, type Walk } from "./walks.js";

interface File {
  readonly walk: Walk;
  readonly device: number;
  /** What it is still to be given, before the files that are done get another turn. */
  bytesLeft: number;
}

/** Walks each of a clone's files in its own way, and deals the I/Os out among them. */
class FilesWalk implements Walk {
  readonly #clone: Clone;
  readonly #random: Random;
  readonly #fileBytes: number;
  readonly #minBytes: number;
  readonly #files: readonly File[];
  /** The files whose turn is to come, the next one last, and those that have had theirs. */
  #waiting: File[] = [];
  #served: File[] = [];
  #file: File | undefined;
  #turnLeft = 0;

  constructor(clone: Clone, direction: Direction, hotSpot: number, random: Random) {
    const { job } = clone;
    const perDevice = filesPerDeviceOf(job);
    const region = clone.unaligned ?? clone;
    const sizeBytes = region.sizeBytes / perDevice;
    this.#clone = clone;
    this.#random = random;
    this.#fileBytes = sizeBytes;
    this.#minBytes = job.sizes[direction].minBytes;
    this.#files = Array.from({ length: job.fileCount }, (_, index) => {
      const startBytes = region.startBytes + (index % perDevice) * sizeBytes;
      const walk = newWalk({ job, startBytes, sizeBytes, hotSpot }, direction, random);
      return { walk, device: Math.floor(index / perDevice), bytesLeft: 0 };
    });
  }

  next(io: Io): void {
    const file = (this.#file ??= this.#beginTurn());
    file.walk.next(io);
    io.device = file.device;
    file.bytesLeft -= io.length;
    const isDone = file.bytesLeft < this.#minBytes;
    if (--this.#turnLeft > 0 && !isDone) return;
    this.#file = undefined;
    if (!isDone) (this.#clone.job.fileOrder === "random" ? this.#waiting : this.#served).push(file);
  }

  #beginTurn(): File {
    const { fileOrder, fileTurnIos } = this.#clone.job;
    if (this.#waiting.length === 0) {
      if (this.#served.length === 0)
        for (const file of this.#files) file.bytesLeft = this.#fileBytes;
      this.#waiting = (this.#served.length > 0 ? this.#served : this.#files).toReversed();
      this.#served = [];
    }
    const waiting = this.#waiting;
    this.#turnLeft = fileOrder === "sequential" ? Infinity : fileTurnIos;
    const at = fileOrder === "random" ? this.#random.below(waiting.length) : waiting.length - 1;
    const file = waiting[at]!;
    waiting[at] = waiting.at(-1)!;
    waiting.pop();
    return file;
  }
}

/** The way through all that a clone works on. */
export function walkOver(
  clone: Clone,
  direction: Direction,
  hotSpot: number,
  random: Random,
): Walk {
  const { job } = clone;
  const { startBytes, sizeBytes } = clone.unaligned ?? clone;
  if (job.fileCount > 1) return new FilesWalk(clone, direction, hotSpot, random);
  return newWalk({ job, startBytes, sizeBytes, hotSpot }, direction, random);
}
