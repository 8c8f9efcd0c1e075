import {
  Command,
  COMMAND_BYTES,
  CommandFlags,
  type Completion,
  type DataCallback,
  type QueueLink,
  type Ring,
  Status,
  type TargetQueue,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import type { CompletionRing } from "./completion-ring.js";
import type { BusMemory } from "./host-memory.js";
import { type Extent, readPrps } from "./prp.js";

/** A submission queue, as the device drains it. */
export class SubmissionRing implements QueueLink {
  readonly memory: BusMemory;
  isOpen = true;
  readonly #ring: Ring;
  readonly #completions: CompletionRing;
  readonly #queue: TargetQueue;
  #head = 0;
  #tail = 0;

  constructor(
    memory: BusMemory,
    ring: Ring,
    completions: CompletionRing,
    attach: (link: QueueLink) => TargetQueue,
  ) {
    this.memory = memory;
    this.#ring = ring;
    this.#completions = completions;
    this.#queue = attach(this);
  }

  /** Whoever is told to wait must be woken, so a yes also asks for that. */
  get congested(): boolean {
    if (!this.#completions.isOverflowing) return false;
    this.#completions.whenRoom(this.#onRoom);
    return true;
  }

  disconnect(): void {
    this.isOpen = false;
  }

  /** The tail doorbell. Returns false if it points outside the ring. */
  setTail(tail: number): boolean {
    if (tail >= this.#ring.entries) return false;
    this.#tail = tail;
    return true;
  }

  /** Hands the controller the new commands, unless the host has stopped taking completions. */
  fetch(): void {
    const { address, entries } = this.#ring;
    while (this.#head !== this.#tail && this.isOpen && !this.congested) {
      const command = Command.decode(this.memory.view, address + this.#head * COMMAND_BYTES);
      if (++this.#head === entries) this.#head = 0;
      this.#queue.submit(new RingRequest(this, command));
    }
  }

  post(completion: Completion): void {
    this.#completions.post(completion);
  }

  readonly #onRoom = (): void => {
    this.#queue.resume();
    this.fetch();
  };
}

const UNMAPPED: Extent[] = [];

/** A command from a ring. Its data moves straight to and from the host's memory. */
class RingRequest implements TargetRequest {
  readonly command: Command;
  readonly #ring: SubmissionRing;
  #extents = UNMAPPED;

  constructor(ring: SubmissionRing, command: Command) {
    this.#ring = ring;
    this.command = command;
  }

  mapData(length: number): number {
    if (this.command.flags & CommandFlags.psdtMask) return Status.invalidField;
    const extents = readPrps(this.#ring.memory, this.command, length);
    if (typeof extents === "number") return extents;
    this.#extents = extents;
    return Status.success;
  }

  receiveData(done: DataCallback): void {
    const { memory } = this.#ring;
    const parts = this.#extents.map(({ address, length }) => memory.read(address, length));
    done(Status.success, parts.length === 1 ? parts[0]! : Buffer.concat(parts));
  }

  respond(completion: Completion, payload?: Payload): void {
    if (payload) {
      scatter(payload.chunks, this.#ring.memory, this.#extents);
      payload.release();
    }
    this.#ring.post(completion);
  }
}

function scatter(chunks: readonly Uint8Array[], memory: BusMemory, extents: Extent[]): void {
  let index = 0;
  let filled = 0;
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length;) {
      const { address, length } = extents[index]!;
      const bytes = Math.min(length - filled, chunk.length - at);
      memory.write(
        address + filled,
        bytes === chunk.length ? chunk : chunk.subarray(at, at + bytes),
      );
      at += bytes;
      filled += bytes;
      if (filled < length) continue;
      index++;
      filled = 0;
    }
  }
}
