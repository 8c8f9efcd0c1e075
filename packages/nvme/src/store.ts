import type { Payload } from "@nvmeof/wire";

export type StatusCallback = (status: number) => void;

/** The payload is there exactly when the status is success. */
export type ReadCallback = (status: number, payload?: Payload) => void;

/**
 * The bytes behind a namespace. The controller has checked every range. A callback may come
 * before its call returns, and comes exactly once.
 */
export interface Store {
  readonly sizeBytes: number;
  /** Whether every deallocated range reads as zeroes. If not, deallocation is only a hint. */
  readonly deallocatesToZeroes: boolean;
  read(offset: number, length: number, done: ReadCallback): void;
  /** `data` is valid only during the call. */
  write(offset: number, data: Uint8Array, done: StatusCallback): void;
  writeZeroes(offset: number, length: number, done: StatusCallback): void;
  deallocate(offset: number, length: number, done: StatusCallback): void;
  /** Makes every change that has completed survive a loss of power. */
  flush(done: StatusCallback): void;
}
