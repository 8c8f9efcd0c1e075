import {
  type Completion,
  COMPLETION_BYTES,
  encodeCompletionBody,
  lastCompletionDword,
  type Ring,
} from "@nvmeof/nvme";
import { Fifo } from "@nvmeof/wire";
import type { DeviceBus } from "./bus.js";
import type { BusMemory } from "./host-memory.js";
import type { SignalBatcher, Signaller } from "./signal-batcher.js";

/** What all the rings of one device share. */
export interface DeviceContext {
  readonly bus: DeviceBus;
  readonly memory: BusMemory;
  readonly interrupts: SignalBatcher;
}

/** A completion queue, as the device fills it. */
export class CompletionRing implements Signaller {
  unsignalled = 0;
  readonly #device: DeviceContext;
  readonly #ring: Ring;
  readonly #vector: number | undefined;
  #head = 0;
  #tail = 0;
  #phase = 1;
  /** Only while the ring is full: what waits for room, and who waits for that to clear. */
  #overflow: { completions: Fifo<Completion>; waiters: Set<() => void> } | undefined;

  constructor(device: DeviceContext, ring: Ring, vector: number | undefined) {
    this.#device = device;
    this.#ring = ring;
    this.#vector = vector;
  }

  get isOverflowing(): boolean {
    return this.#overflow !== undefined;
  }

  post(completion: Completion): void {
    if (!this.#overflow && this.#hasRoom()) {
      this.#write(completion);
      return;
    }
    this.#overflow ??= { completions: new Fifo(), waiters: new Set() };
    this.#overflow.completions.push(completion);
  }

  /** Calls back when the present overflow has cleared. */
  whenRoom(onRoom: () => void): void {
    this.#overflow?.waiters.add(onRoom);
  }

  /** The head doorbell. Returns false if the host claims entries that were never posted. */
  setHead(head: number): boolean {
    const { entries } = this.#ring;
    const fromHead = (index: number): number => (index - this.#head + entries) % entries;
    if (head >= entries || fromHead(head) > fromHead(this.#tail)) return false;
    this.#head = head;
    if (!this.#overflow) return true;
    const { completions, waiters } = this.#overflow;
    while (completions.length > 0 && this.#hasRoom()) this.#write(completions.shift()!);
    if (completions.length > 0) return true;
    this.#overflow = undefined;
    for (const onRoom of waiters) onRoom();
    return true;
  }

  signal(): void {
    if (this.#vector !== undefined) this.#device.bus.interrupt(this.#vector);
  }

  #hasRoom(): boolean {
    return (this.#tail + 1) % this.#ring.entries !== this.#head;
  }

  #write(completion: Completion): void {
    const { memory, interrupts } = this.#device;
    const at = this.#ring.address + this.#tail * COMPLETION_BYTES;
    encodeCompletionBody(completion, memory.view, at);
    // The phase tag publishes the entry and the command's data, so it goes last.
    Atomics.store(memory.dwords, at / 4 + 3, lastCompletionDword(completion, this.#phase));
    if (++this.#tail === this.#ring.entries) {
      this.#tail = 0;
      this.#phase ^= 1;
    }
    interrupts.entryAdded(this);
  }
}
