import { type ReadCallback, Status, type StatusCallback, type Store } from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import { appendZeroes } from "./zeroes.js";

/** Forgets what is written, and reads as zeroes. */
export class NullStore implements Store {
  sizeBytes: number;
  /** Reads mostly have one length, and zeroes can be lent any number of times. */
  #last = { length: 0, payload: payloadOf() };

  constructor(sizeBytes: number) {
    this.sizeBytes = sizeBytes;
  }

  read(_offset: number, length: number, done: ReadCallback): void {
    if (length !== this.#last.length) {
      this.#last = { length, payload: payloadOf(...appendZeroes([], length)) };
    }
    done(Status.success, this.#last.payload);
  }

  write(_offset: number, _data: Uint8Array, done: StatusCallback): void {
    done(Status.success);
  }

  writeZeroes(_offset: number, _length: number, done: StatusCallback): void {
    done(Status.success);
  }

  deallocate(_offset: number, _length: number, done: StatusCallback): void {
    done(Status.success);
  }

  fill(_tile: Uint8Array, done: StatusCallback): void {
    done(Status.success);
  }

  flush(done: StatusCallback): void {
    done(Status.success);
  }

  measureUse(done: (usedBytes: number) => void): void {
    done(0);
  }
}
