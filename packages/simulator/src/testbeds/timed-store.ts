import type { ReadCallback, StatusCallback, Store } from "@nvmeof/nvme";
import type { Access, DriveArray } from "../hardware/drive-array.js";
import { Leg } from "../measure/journey.js";
import type { World } from "../world.js";

/** Lets an access take its time. `place` is a number for the namespace. */
export type StoreTiming = (
  kind: Access,
  place: number,
  offset: number,
  length: number,
  done: () => void,
) => void;

/** The drives' own time, after which the I/O is back in the leg `home`. */
export function driveTiming(world: World, drives: DriveArray, home: Leg): StoreTiming {
  return (kind, place, offset, length, done) => {
    const { journey } = world;
    journey?.enter(Leg.ssd, world.nowNs());
    drives.access(kind, place, offset, length, () => {
      world.journey = journey;
      journey?.enter(home, world.nowNs());
      done();
    });
  };
}

/** A store that answers at once, made to take the time that hardware would. */
export class TimedStore implements Store {
  readonly #inner: Store;
  readonly #place: number;
  readonly #timing: StoreTiming;

  constructor(inner: Store, place: number, timing: StoreTiming) {
    this.#inner = inner;
    this.#place = place;
    this.#timing = timing;
  }

  get sizeBytes(): number {
    return this.#inner.sizeBytes;
  }

  read(offset: number, length: number, done: ReadCallback): void {
    this.#timing("read", this.#place, offset, length, () => this.#inner.read(offset, length, done));
  }

  write(offset: number, data: Uint8Array, done: StatusCallback): void {
    this.#inner.write(offset, data, this.#later("write", offset, data.length, done));
  }

  writeZeroes(offset: number, length: number, done: StatusCallback): void {
    this.#inner.writeZeroes(offset, length, this.#later("erase", offset, length, done));
  }

  deallocate(offset: number, length: number, done: StatusCallback): void {
    this.#inner.deallocate(offset, length, this.#later("erase", offset, length, done));
  }

  flush(done: StatusCallback): void {
    this.#inner.flush(this.#later("flush", 0, 0, done));
  }

  measureUse(done: (usedBytes: number | undefined) => void): void {
    this.#inner.measureUse(done);
  }

  #later(kind: Access, offset: number, length: number, done: StatusCallback): StatusCallback {
    return (status) => this.#timing(kind, this.#place, offset, length, () => done(status));
  }
}
