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
  read(offset: number, length: number, done: ReadCallback): void;
  /** `data` is valid only during the call. */
  write(offset: number, data: Uint8Array, done: StatusCallback): void;
  writeZeroes(offset: number, length: number, done: StatusCallback): void;
  /** The range then reads as zeroes, and takes no room where the store can free it. */
  deallocate(offset: number, length: number, done: StatusCallback): void;
  /** Makes every change that has completed survive a loss of power. */
  flush(done: StatusCallback): void;
  /** How many of its bytes take up room, or undefined if it cannot tell, as with a block device. */
  measureUse(done: (usedBytes: number | undefined) => void): void;
  /** For a store that knows its holes: the first offset from here on that may hold data, or Infinity. */
  nextData?(offset: number, done: (found: number) => void): void;
  /**
   * Only for a store in memory, where what is freed leaves no trace, so that a sanitize has nothing to
   * overwrite. At once, and at any size, it makes the store read as copies of `tile`, end to end.
   */
  fill?(tile: Uint8Array, done: StatusCallback): void;
}

/** A namespace's registrants and its reservation, as plain data. */
export interface SavedReservation {
  /** A `ReservationType`. */
  readonly type: number;
  readonly generation: number;
  readonly registrants: readonly {
    readonly name: string;
    /** The Host Identifier, in hex. */
    readonly hostid: string;
    /** In hex, after `0x`. */
    readonly key: string;
    /** Whether this is the host that acquired the reservation. */
    readonly hasAcquired?: boolean;
  }[];
}

/** Keeps a namespace's reservation through a loss of power (PTPL). */
export interface ReservationKeeper {
  /** What it held when the namespace was opened. */
  readonly saved: SavedReservation | undefined;
  /** Calls back once `reservation` would survive. With undefined, it keeps nothing from now on. */
  save(reservation: SavedReservation | undefined, done: StatusCallback): void;
}
