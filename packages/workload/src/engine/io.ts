import { Direction, DIRECTION_NAMES } from "../jobs/job.js";
import type { Clone } from "../plan.js";

export const Operation = { ...Direction, flush: 3, resetZone: 4, finishZone: 5 } as const;
export type Operation = (typeof Operation)[keyof typeof Operation];

/** Whether it is a read, a write or a trim, which are what a job counts. */
export const isDirection = (operation: Operation): operation is Direction =>
  operation < Operation.flush;

/** One I/O. These are filled in place, so that the data path allocates nothing. */
export interface Io {
  operation: Operation;
  /** Which of the clone's devices. */
  device: number;
  offset: number;
  length: number;
  /** What `length` has gained to make whole blocks, which the job does not count. */
  paddingBytes: number;
  /** A read of a block that must hold a stamp, whoever wrote it. */
  expectsStamp: boolean;
  /** A write that must reach the medium, whatever its job says. */
  isDurable: boolean;
}

export const newIo = (): Io => ({
  operation: Operation.read,
  device: 0,
  offset: 0,
  length: 0,
  paddingBytes: 0,
  expectsStamp: false,
  isDurable: false,
});

/** Numbers the grains of a clone's region, on one device after another. */
export function firstGrainOf({ device, offset }: Io, clone: Clone): number {
  return Math.floor((device * clone.sizeBytes + offset - clone.startBytes) / clone.grainBytes);
}

export function describeIo({ operation, offset, length }: Io): string {
  if (operation === Operation.flush) return "flush";
  if (!isDirection(operation)) {
    return `${operation === Operation.resetZone ? "reset" : "finish"} of the zone at offset ${offset}`;
  }
  return `${DIRECTION_NAMES[operation]} of ${length} bytes at offset ${offset}`;
}
