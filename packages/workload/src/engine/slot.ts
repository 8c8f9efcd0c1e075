import type { IoCallback } from "../block-device.js";
import { type Io, Operation } from "./io.js";

/** One place in a clone's queue, used by one I/O after another. */
export class Slot implements Io {
  operation: Operation = Operation.read;
  device = 0;
  offset = 0;
  length = 0;
  paddingBytes = 0;
  expectsStamp = false;
  isDurable = false;
  /** The bytes of a read or write. */
  data: Uint8Array | undefined;
  /** Only where the run keeps a history: a change's tick, and the oldest that a read may find. */
  tick = 0;
  oldestTicks: readonly number[] | undefined;
  /** When the submit call began, and when it returned. */
  startNs = 0;
  submittedNs = 0;
  /** An I/O that ends inside its submit call is reaped once that call has returned. */
  state: "submitting" | "endedEarly" | "submitted" = "submitted";
  earlyError: Error | undefined;
  nextFree: Slot | undefined;
  readonly done: IoCallback;

  readonly #memory: Uint8Array;
  readonly #readAt: number;
  readonly #writeAt: number;
  #readView: Uint8Array | undefined;
  #writeView: Uint8Array | undefined;

  constructor(
    memory: Uint8Array,
    readAt: number,
    writeAt: number,
    owner: { complete(slot: Slot, error: Error | undefined): void },
  ) {
    this.#memory = memory;
    this.#readAt = readAt;
    this.#writeAt = writeAt;
    this.done = (error) => owner.complete(this, error);
  }

  load({ operation, device, offset, length, paddingBytes, expectsStamp, isDurable }: Io): void {
    this.operation = operation;
    this.device = device;
    this.offset = offset;
    this.length = length;
    this.paddingBytes = paddingBytes;
    this.expectsStamp = expectsStamp;
    this.isDurable = isDurable;
    if (operation === Operation.read) {
      this.data = this.#readView = this.#view(this.#readView, this.#readAt);
    } else if (operation === Operation.write) {
      this.data = this.#writeView = this.#view(this.#writeView, this.#writeAt);
    } else {
      this.data = undefined;
    }
  }

  /** The length that the job asked for, which is what its figures count. */
  get countedBytes(): number {
    return this.length - this.paddingBytes;
  }

  #view(last: Uint8Array | undefined, at: number): Uint8Array {
    if (last?.length === this.length) return last;
    const memory = this.#memory;
    return memory.length === this.length ? memory : memory.subarray(at, at + this.length);
  }
}
