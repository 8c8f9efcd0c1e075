import { PcieDevice, ringOffsetOf } from "@nvmeof/transport-pcie";
import { MIB } from "./lab.js";

/** Puts a controller of the lab on a bus in virtual time, and returns the host's end. */
export function plugIn(lab) {
  const memory = new Uint8Array(16 * MIB);
  const registers = new Map();
  const writes = [];
  let device;
  let onInterrupt = () => {};
  const deviceEnd = {
    memory,
    showRegister: (offset, value) => registers.set(offset, value),
    interrupt: (vector) => lab.clock.after(100, () => onInterrupt(vector)),
    start: (started) => (device = started),
  };
  new PcieDevice(deviceEnd, lab.clock, (rings) =>
    lab.target.addMemoryController(lab.subsystem, rings),
  ).start();
  const deliver = () => {
    for (const [offset, value] of writes.splice(0)) device.onRegisterWrite(offset, value);
    device.onWritesDelivered();
  };
  return {
    memory,
    readRegister: (offset) => registers.get(offset) ?? 0,
    writeRegister: (...write) => writes.push(write) === 1 && lab.clock.after(100, deliver),
    start: (handler) => (onInterrupt = handler),
  };
}

/**
 * A host's end of a bus, on which register writes, the newest entry of a ring and its PRP list pass
 * through `World.damage`. `queues` has each queue's `rings`, `entries` and last `head`, by QID.
 */
export function damagedBus(bus, queues, damage) {
  const memory = Buffer.from(bus.memory.buffer);
  const damageAt = (site, at, length) => {
    const bytes = memory.subarray(at, at + length);
    const [other] = damage(site, bytes);
    if (other) bytes.set(other.subarray(0, length));
  };
  const onDoorbell = (offset, value) => {
    const queue = queues[offset >> 3];
    if (offset & 4) return void (queue.head = value);
    const newest = (value + queue.entries - 1) % queue.entries;
    const at = ringOffsetOf(queue.rings.submissionAddress) + newest * 64;
    const prp2 = memory.readUInt32LE(at + 32);
    if (prp2 % 4096 !== 0) damageAt("host PRP lists", prp2, 64);
    damageAt("host rings", at, 64);
  };
  return {
    ...bus,
    writeRegister(offset, value) {
      if (offset >= 0x1000) onDoorbell(offset - 0x1000, value);
      const write = new Uint8Array(Uint32Array.of(offset, value).buffer);
      for (const bytes of damage("host registers", write)) {
        const [at, dword] = new Uint32Array(new Uint8Array(Buffer.concat([bytes], 8)).buffer);
        bus.writeRegister(at & 0xf_fffc, dword);
      }
    },
    start: (onInterrupt) =>
      bus.start((vector) => {
        const { rings, head } = queues[vector] ?? {};
        if (rings) damageAt("target rings", ringOffsetOf(rings.completionAddress) + head * 16, 16);
        onInterrupt(vector);
      }),
  };
}
