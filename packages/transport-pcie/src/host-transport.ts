import type { MemoryTransport } from "@nvmeof/nvme";
import type { Clock } from "@nvmeof/wire";
import type { HostBus } from "./bus.js";
import { HostMemory } from "./host-memory.js";
import { HostRings } from "./host-rings.js";
import { SignalBatcher } from "./signal-batcher.js";

export function pcieHostTransport(bus: HostBus, clock: Clock): MemoryTransport {
  const memory = new HostMemory(bus.memory);
  const host = { bus, clock, memory, doorbells: new SignalBatcher(clock) };
  const ringsByVector: (HostRings | undefined)[] = [];
  bus.start((vector) => ringsByVector[vector]?.reap());
  return {
    model: "memory",
    name: "pcie://",
    readRegister: (offset) => bus.readRegister(offset),
    writeRegister: (offset, value) => bus.writeRegister(offset, value),
    openQueue(settings, events) {
      const rings = new HostRings(host, settings, events);
      ringsByVector[settings.qid] = rings;
      clock.defer(() => rings.opened());
      return rings;
    },
    allocate(bytes) {
      const address = memory.allocateFresh(bytes);
      return memory.bytes.subarray(address, address + bytes);
    },
  };
}
