/** Ends an I/O: with no argument when it worked. May be called before the I/O call returns. */
export type IoCallback = (error?: Error) => void;

export interface Geometry {
  readonly sizeBytes: number;
  readonly blockBytes: number;
  /** Only for a zoned disk. A limit is `Infinity` where there is none. */
  readonly zoning?: {
    readonly zoneBytes: number;
    readonly maxOpen: number;
    readonly maxActive: number;
  };
}

/** One zone, as its disk reports it. */
export interface ZoneFacts {
  readonly startBytes: number;
  readonly capacityBytes: number;
  /** How much of it can be read: up to its write pointer, or all of its capacity if it is full. */
  readonly writtenBytes: number;
  readonly isWritable: boolean;
  /** Which of the disk's resources it takes. A `pinned` zone is open, and stays so until told. */
  readonly use: "none" | "closed" | "open" | "pinned";
}

/** What a zoned disk does besides. An offset is that of a zone's start. */
export interface ZoneManager {
  report(offset: number, count: number, done: (error?: Error, zones?: ZoneFacts[]) => void): void;
  reset(offset: number, done: IoCallback): void;
  finish(offset: number, done: IoCallback): void;
}

/**
 * All that a workload sees of a disk. Offsets and lengths are in bytes and are whole blocks.
 * A buffer belongs to the device until the I/O's callback. Any number of I/Os may be outstanding.
 */
export interface BlockDevice extends Geometry {
  /** Nothing will ever look at what is written, so a job need not make any data. */
  readonly ignoresData?: boolean;
  /** Memory that the device can transfer without a copy; so is any subarray of it. */
  allocate(bytes: number): Uint8Array;
  /** A `durable` read comes from the medium, and not from a cache. */
  read(offset: number, into: Uint8Array, done: IoCallback, durable?: boolean): void;
  /** A `durable` write has reached the medium when it ends. */
  write(offset: number, from: Uint8Array, done: IoCallback, durable?: boolean): void;
  trim(offset: number, length: number, done: IoCallback): void;
  flush(done: IoCallback): void;
  /** For a device that keeps figures: the job counts its next I/O as `bytes`, whatever its length. */
  countNextAs?(bytes: number): void;
  /** Only for a zoned disk. */
  readonly zones?: ZoneManager;
}
