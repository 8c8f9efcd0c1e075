import { availableParallelism } from "node:os";
import { performance } from "node:perf_hooks";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Register } from "@nvmeof/nvme";
import {
  type DeviceBus,
  type HostBus,
  REGISTER_SPACE_BYTES,
  VECTOR_COUNT,
} from "@nvmeof/transport-pcie";
import { spareAddressSpace } from "./machine.js";
import { Mailbox } from "./mailbox.js";

/** Address space only: a page costs memory once it is touched. */
const HOST_MEMORY_BYTES = 4 * 1024 ** 3;
/** Of a limited address space. The rest is for the threads, and for what the drive stores. */
const BUSES_SHARE = 1 / 8;
const MIB = 1024 ** 2;
/** Keeps buffers clear of the offsets in a page to which some processors copy slowly. */
const HOST_MEMORY_START = 128;
const REGISTER_DWORDS = REGISTER_SPACE_BYTES / 4;

/** Waking a thread takes some tens of microseconds, so it spins for about that long first. */
const SPIN_MS = 0.1;
/** How often a busy thread lets its timers and messages run. */
const TURN_MS = 1;

/** All that the two ends of a PCIe bus share. It can be sent to another thread. */
export interface SharedBus {
  readonly memory: SharedArrayBuffer;
  readonly registers: SharedArrayBuffer;
  readonly writes: SharedArrayBuffer;
  readonly interrupts: SharedArrayBuffer;
}

export function createSharedBuses(count: number): SharedBus[] {
  const shareBytes = Math.ceil((spareAddressSpace() * BUSES_SHARE) / count / MIB) * MIB;
  return Array.from({ length: count }, () => ({
    memory: new SharedArrayBuffer(HOST_MEMORY_START + Math.min(HOST_MEMORY_BYTES, shareBytes)),
    registers: new SharedArrayBuffer(Register.firstDoorbell),
    writes: Mailbox.allocate(REGISTER_DWORDS),
    interrupts: Mailbox.allocate(VECTOR_COUNT),
  }));
}

/** With `poll`, an end never sleeps. It works until `signal` aborts. */
export function hostEndOf(bus: SharedBus, poll: boolean, signal: AbortSignal): HostBus {
  const registers = new Uint32Array(bus.registers);
  const writes = new Mailbox(bus.writes, REGISTER_DWORDS);
  const interrupts = new Mailbox(bus.interrupts, VECTOR_COUNT);
  return {
    memory: new Uint8Array(bus.memory, HOST_MEMORY_START),
    readRegister: (offset) => Atomics.load(registers, offset / 4),
    writeRegister: (offset, value) => writes.post(offset / 4, value),
    start(onInterrupt) {
      void serve(interrupts, () => interrupts.drain(onInterrupt), poll, signal);
    },
  };
}

/** This end works until its thread is stopped. */
export function deviceEndOf(bus: SharedBus, poll: boolean): DeviceBus {
  const registers = new Uint32Array(bus.registers);
  const writes = new Mailbox(bus.writes, REGISTER_DWORDS);
  const interrupts = new Mailbox(bus.interrupts, VECTOR_COUNT);
  return {
    memory: new Uint8Array(bus.memory, HOST_MEMORY_START),
    showRegister: (offset, value) => Atomics.store(registers, offset / 4, value),
    interrupt: (vector) => interrupts.post(vector, 1),
    start(device) {
      const deliver = (slot: number, value: number): void =>
        device.onRegisterWrite(slot * 4, value);
      const work = (): boolean => {
        const hadWrites = writes.drain(deliver);
        if (hadWrites) device.onWritesDelivered();
        return hadWrites;
      };
      void serve(writes, work, poll);
    },
  };
}

async function serve(
  mailbox: Mailbox,
  work: () => boolean,
  poll: boolean,
  signal?: AbortSignal,
): Promise<void> {
  // On one core, spinning only keeps the other end from running.
  const spinMs = poll ? Infinity : availableParallelism() > 1 ? SPIN_MS : 0;
  signal?.addEventListener("abort", () => mailbox.wake());
  let workedMs = performance.now();
  let turnedMs = workedMs;
  while (!signal?.aborted) {
    const worked = work();
    const nowMs = performance.now();
    if (worked) workedMs = nowMs;
    if (nowMs - turnedMs > TURN_MS) {
      await nextTurn();
      turnedMs = performance.now();
    } else {
      // Even while spinning it awaits, so that what the work deferred gets to run.
      await (nowMs - workedMs > spinMs ? mailbox.sleep() : undefined);
    }
  }
}
