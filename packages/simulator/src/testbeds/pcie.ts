import {
  type BusDevice,
  type HostBus,
  PcieDevice,
  pcieHostTransport,
} from "@nvmeof/transport-pcie";
import type { Machine } from "../hardware/cpu.js";
import { DriveArray } from "../hardware/drive-array.js";
import { Stage } from "../measure/trace.js";
import {
  coreOfQueue,
  type HostEnd,
  type ModelledTransport,
  type Parts,
  plainDriver,
} from "./testbed.js";
import { driveTiming, type StoreTiming } from "./timed-store.js";

const atOnce: StoreTiming = (_kind, _place, _offset, _length, done) => done();

/**
 * A host with drives of its own. The bus itself takes no time: doorbells and DMA are part of the
 * drive's model, so a drive behaves the same here as it does inside a target.
 */
export function localHost(parts: Parts, host: Machine, index: number): HostEnd {
  const { world, scenario, target } = parts;
  const { driveSubmitNs, driveCompleteNs } = host.stack;
  const drives = DriveArray.of(world, scenario.ssd);
  const subsystem = parts.addSubsystem(
    index,
    drives ? driveTiming(world, drives, Stage.host) : atOnce,
  );

  const memory = new Uint8Array(parts.hostMemoryBytes);
  const registers = new Map<number, number>();
  let device: BusDevice;
  let onInterrupt: (vector: number) => void;
  new PcieDevice(
    {
      memory,
      showRegister: (offset, value) => registers.set(offset, value),
      interrupt: (vector) =>
        coreOfQueue(host, vector).driveInterrupt.run(driveCompleteNs, () => onInterrupt(vector)),
      start: (started) => (device = started),
    },
    world,
    (rings) => target.addMemoryController(subsystem, rings),
  ).start();
  const bus: HostBus = {
    memory,
    readRegister: (offset) => registers.get(offset) ?? 0,
    writeRegister: (offset, value) =>
      world.defer(() => {
        device.onRegisterWrite(offset, value);
        device.onWritesDelivered();
      }),
    start: (handler) => (onInterrupt = handler),
  };
  return {
    transport: pcieHostTransport(bus, world),
    subnqn: subsystem.nqn,
    driver: plainDriver(driveSubmitNs, 0),
  };
}

export const pcie: ModelledTransport = {
  build: (parts) => ({ hosts: parts.hosts.map((host, index) => localHost(parts, host, index)) }),
};
