import {
  type MemoryController,
  type QueueLink,
  Register,
  type Ring,
  type RingKeeper,
  type TargetQueue,
} from "@nvmeof/nvme";
import type { Clock } from "@nvmeof/wire";
import type { BusDevice, DeviceBus } from "./bus.js";
import { CompletionRing, type DeviceContext } from "./completion-ring.js";
import { BusMemory, ringOffsetOf } from "./host-memory.js";
import { SignalBatcher } from "./signal-batcher.js";
import { SubmissionRing } from "./submission-ring.js";

const inMemory = (ring: Ring): Ring => ({ ...ring, address: ringOffsetOf(ring.address) });

/** Puts a controller on a bus: its registers, its doorbells, and its queues in the host's memory. */
export class PcieDevice implements BusDevice, RingKeeper {
  readonly #context: DeviceContext;
  readonly #controller: MemoryController;
  readonly #submissionRings = new Map<number, SubmissionRing>();
  readonly #completionRings = new Map<number, CompletionRing>();
  /** The rings whose doorbells have rung. Idle rings are never looked at. */
  #rung: SubmissionRing[] = [];

  constructor(bus: DeviceBus, clock: Clock, attach: (rings: RingKeeper) => MemoryController) {
    const memory = new BusMemory(bus.memory);
    this.#context = { bus, memory, interrupts: new SignalBatcher(clock) };
    this.#controller = attach(this);
  }

  start(): void {
    const constants = [Register.cap, Register.cap + 4, Register.vs, Register.crto];
    for (const offset of constants) this.#show(offset);
    this.#context.bus.start(this);
  }

  onRegisterWrite(offset: number, value: number): void {
    if (offset < Register.firstDoorbell) {
      this.#controller.writeRegister(offset, value);
      this.#show(offset);
      return;
    }
    // Doorbells of queues that do not exist are ignored: one may be late, after a reset.
    const qid = (offset - Register.firstDoorbell) >>> 3;
    const isValid =
      offset & 4 ? this.#completionRings.get(qid)?.setHead(value) : this.#ring(qid, value);
    if (isValid === false) this.#controller.fail(`an invalid doorbell value for queue ${qid}`);
  }

  onWritesDelivered(): void {
    if (this.#rung.length > 0) this.#controller.batch(this.#fetch);
  }

  contains(address: number, bytes: number): boolean {
    return this.#context.memory.contains(ringOffsetOf(address), bytes);
  }

  openCompletionRing(ring: Ring, vector: number | undefined): void {
    this.#completionRings.set(ring.qid, new CompletionRing(this.#context, inMemory(ring), vector));
  }

  closeCompletionRing(qid: number): void {
    this.#completionRings.delete(qid);
  }

  openSubmissionRing(ring: Ring, cqid: number, attach: (link: QueueLink) => TargetQueue): void {
    const completions = this.#completionRings.get(cqid)!;
    const { memory } = this.#context;
    this.#submissionRings.set(
      ring.qid,
      new SubmissionRing(memory, inMemory(ring), completions, attach),
    );
  }

  registerChanged(offset: number): void {
    this.#show(offset);
  }

  #ring(qid: number, tail: number): boolean | undefined {
    const ring = this.#submissionRings.get(qid);
    if (!ring?.isOpen) return undefined;
    this.#rung.push(ring);
    return ring.setTail(tail);
  }

  readonly #fetch = (): void => {
    const rung = this.#rung;
    this.#rung = [];
    for (const ring of rung) ring.fetch();
  };

  #show(offset: number): void {
    this.#context.bus.showRegister(offset, this.#controller.readRegister(offset));
  }
}
