import {
  type Command,
  COMMAND_BYTES,
  COMPLETION_BYTES,
  decodeCompletion,
  DataDirection,
  type HostQueueEvents,
  type HostQueueSettings,
  type RingQueue,
} from "@nvmeof/nvme";
import { type Clock, NvmeofError } from "@nvmeof/wire";
import { headDoorbell, type HostBus, tailDoorbell } from "./bus.js";
import { type HostMemory, ringAddressOf } from "./host-memory.js";
import { prpListBytes, writePrps } from "./prp.js";
import type { SignalBatcher, Signaller } from "./signal-batcher.js";

/** What all the queues of one host share. */
export interface HostContext {
  readonly bus: HostBus;
  readonly clock: Clock;
  readonly memory: HostMemory;
  readonly doorbells: SignalBatcher;
}

/** A submission ring and its completion ring, as the host drives them. */
export class HostRings implements RingQueue, Signaller {
  unsignalled = 0;
  readonly #host: HostContext;
  readonly #submissions: number;
  readonly #completions: number;
  readonly #qid: number;
  readonly #entries: number;
  #events: HostQueueEvents | undefined;
  /** By CID: what a completion must undo, for a command that borrowed memory. */
  #cleanUps: ((() => void) | undefined)[] | undefined;
  #tail = 0;
  #head = 0;
  #phase = 1;

  constructor(host: HostContext, { qid, entries }: HostQueueSettings, events: HostQueueEvents) {
    this.#host = host;
    this.#qid = qid;
    this.#entries = entries;
    this.#events = events;
    // Rings are never reused: a device that has stopped answering may yet write to one.
    this.#submissions = host.memory.allocateFresh(entries * COMMAND_BYTES);
    this.#completions = host.memory.allocateFresh(entries * COMPLETION_BYTES);
  }

  get submissionAddress(): number {
    return ringAddressOf(this.#submissions);
  }

  get completionAddress(): number {
    return ringAddressOf(this.#completions);
  }

  submit(command: Command, data: Uint8Array | undefined): void {
    const { memory, doorbells } = this.#host;
    try {
      if (data) this.#describe(command, data);
    } catch (error) {
      if (!(error instanceof NvmeofError)) throw error;
      this.#reportUnsent(command.cid, error);
      return;
    }
    command.encode(memory.view, this.#submissions + this.#tail * COMMAND_BYTES);
    if (++this.#tail === this.#entries) this.#tail = 0;
    doorbells.entryAdded(this);
  }

  signal(): void {
    if (this.#events) this.#host.bus.writeRegister(tailDoorbell(this.#qid), this.#tail);
  }

  opened(): void {
    this.#events?.onOpen();
  }

  /** Takes new completions, at most a ring's worth: each may bring on another. */
  reap(): void {
    const { bus, memory } = this.#host;
    for (let left = this.#entries - 1; left > 0 && this.#events; left--) {
      const at = this.#completions + this.#head * COMPLETION_BYTES;
      if (((Atomics.load(memory.dwords, at / 4 + 3) >>> 16) & 1) !== this.#phase) break;
      const completion = decodeCompletion(memory.view, at);
      if (++this.#head === this.#entries) {
        this.#head = 0;
        this.#phase ^= 1;
      }
      this.#cleanUps?.[completion.cid]?.();
      this.#events.onCompletion(completion);
    }
    if (this.#events) bus.writeRegister(headDoorbell(this.#qid), this.#head);
  }

  close(): void {
    this.#events = undefined;
  }

  #reportUnsent(cid: number, error: Error): void {
    this.#host.clock.defer(() => this.#events?.onUnsent?.(cid, error));
  }

  /** Data outside the bus's memory goes through a bounce buffer. */
  #describe(command: Command, data: Uint8Array): void {
    const { memory } = this.#host;
    const direct = memory.addressOf(data);
    const address = direct ?? memory.allocate(data.length);
    const listBytes = prpListBytes(address, data.length);
    let list: number;
    try {
      list = listBytes === 0 ? 0 : memory.allocate(listBytes);
    } catch (error) {
      if (direct === undefined) memory.free(address, data.length);
      throw error;
    }
    writePrps(memory, command, address, data.length, list);
    if (direct === undefined) memory.bytes.set(data, address);
    if (direct === undefined || listBytes > 0) {
      this.#returnLater(command, data, direct === undefined ? address : 0, list, listBytes);
    }
  }

  #returnLater(
    { cid, direction }: Command,
    data: Uint8Array,
    bounce: number,
    list: number,
    listBytes: number,
  ): void {
    const { memory } = this.#host;
    const cleanUps = (this.#cleanUps ??= []);
    cleanUps[cid] = () => {
      cleanUps[cid] = undefined;
      if (list) memory.free(list, listBytes);
      if (!bounce) return;
      if (direction === DataDirection.toHost) {
        data.set(memory.bytes.subarray(bounce, bounce + data.length));
      }
      memory.free(bounce, data.length);
    };
  }
}
