import { Direction, DIRECTION_NAMES } from "../jobs/job.js";

export const Operation = { ...Direction, flush: 3 } as const;
export type Operation = (typeof Operation)[keyof typeof Operation];

/** One I/O. These are filled in place, so that the data path allocates nothing. */
export interface Io {
  operation: Operation;
  offset: number;
  length: number;
  /** A read of a block that must hold a stamp, whoever wrote it. */
  expectsStamp: boolean;
}

export function describeIo({ operation, offset, length }: Io): string {
  if (operation === Operation.flush) return "flush";
  return `${DIRECTION_NAMES[operation]} of ${length} bytes at offset ${offset}`;
}
