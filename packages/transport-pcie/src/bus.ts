import { MAX_IO_QUEUES, Register } from "@nvmeof/nvme";

/** One for the admin queue, and one for each I/O queue. */
export const VECTOR_COUNT = MAX_IO_QUEUES + 1;
/** The registers, then two doorbells for each queue. */
export const REGISTER_SPACE_BYTES = Register.firstDoorbell + VECTOR_COUNT * 8;

export const tailDoorbell = (qid: number): number => Register.firstDoorbell + qid * 8;
export const headDoorbell = (qid: number): number => tailDoorbell(qid) + 4;

/** The host's end of a bus. A PRP is an offset into `memory`. */
export interface HostBus {
  readonly memory: Uint8Array;
  readRegister(offset: number): number;
  /** Posted: the device sees it later. A write that it has not seen yields to a newer one. */
  writeRegister(offset: number, value: number): void;
  start(onInterrupt: (vector: number) => void): void;
}

export interface BusDevice {
  onRegisterWrite(offset: number, value: number): void;
  /** The writes that were waiting have all been delivered. */
  onWritesDelivered(): void;
}

/** The device's end of a bus. */
export interface DeviceBus {
  readonly memory: Uint8Array;
  /** Sets what the host reads at `offset`. */
  showRegister(offset: number, value: number): void;
  interrupt(vector: number): void;
  start(device: BusDevice): void;
}
