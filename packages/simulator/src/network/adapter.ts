import { NS_PER_US, type Random } from "@nvmeof/wire";
import type { Machine } from "../hardware/cpu.js";
import { FETCH_NS, PcieLink } from "../hardware/pcie-link.js";
import type { Place } from "../measure/gauges.js";
import type { Scenario } from "../scenario.js";
import { ownerOf, type PortPart } from "../topology/parts.js";
import { drop, type Frame, type Port, Priority, type Receiver } from "./port.js";

/** A network adapter with one port, in a slot of its own. */
export class Adapter implements Receiver {
  readonly delayNs: number;
  readonly machine: Machine;
  readonly address: number;
  readonly place: Place;
  port!: Port;
  /** Sees each storage frame as it leaves for the wire or comes off it. */
  tap: ((frame: Frame) => void) | undefined;
  readonly #slot: PcieLink;
  readonly #lossChance: number;
  /** Half of `path.delayUs`, which each frame waits once it has left the network's buffers. */
  readonly #lateNs: number;
  readonly #random: Random;

  /** The whole path's random loss strikes here, so a lost frame has still used every link. */
  constructor(
    machine: Machine,
    part: PortPart,
    { loss, delayUs = 0 }: Scenario["path"],
    offloadNs: number,
  ) {
    this.machine = machine;
    this.delayNs = machine.world.profiles.adapter.latencyNs + offloadNs;
    this.address = part.address;
    this.place = { name: part.name, owner: ownerOf(part) };
    this.#slot = new PcieLink(machine.scenario, machine.world.gauges, "adapter", this.place);
    this.#lossChance = loss;
    this.#lateNs = (delayUs * NS_PER_US) / 2;
    this.#random = machine.world.newRandom();
  }

  get isCabled(): boolean {
    return (this.port as Port | undefined) !== undefined;
  }

  /** From a doorbell until the first byte can go on the wire. */
  get fetchNs(): number {
    return FETCH_NS + this.delayNs;
  }

  /** Fetches a frame from memory, and queues it for the wire. */
  transmit(frame: Frame): void {
    this.machine.world.at(this.#fetch(1, frame.wireBytes), this.#send, frame);
  }

  /** The same for frames that are fetched together. */
  transmitBurst(frames: readonly Frame[]): void {
    let bytes = 0;
    for (const { wireBytes } of frames) bytes += wireBytes;
    this.machine.world.at(this.#fetch(frames.length, bytes), this.#sendBurst, frames);
  }

  receive(frame: Frame): void {
    const { world } = this.machine;
    if (frame.priority === Priority.background) return;
    if (world.losses.strikes(this.#lossChance, this.#random)) {
      drop(world, frame);
      return;
    }
    this.tap?.(frame);
    world.at(this.#slot.deliver(world.nowNs(), frame.wireBytes), this.#arrive, frame);
  }

  /** Returns when the frames are ready for the wire. */
  #fetch(frames: number, bytes: number): number {
    const { world } = this.machine;
    world.counters.frames += frames;
    return this.#slot.fetch(world.nowNs(), bytes) + this.delayNs;
  }

  readonly #arrive = (frame: Frame): void => {
    const { world } = this.machine;
    frame.holder?.release(frame);
    if (this.#lateNs === 0) frame.deliver();
    else world.at(world.nowNs() + this.#lateNs, deliver, frame);
  };

  readonly #send = (frame: Frame): void => {
    this.tap?.(frame);
    this.port.send(frame);
  };

  readonly #sendBurst = (frames: readonly Frame[]): void => {
    for (const frame of frames) this.#send(frame);
  };
}

function deliver(frame: Frame): void {
  frame.deliver();
}
