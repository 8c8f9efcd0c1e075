import { Fifo } from "@nvmeof/wire";
import type { Gauge } from "../measure/gauges.js";
import type { Errand, World } from "../world.js";

/** The commands that a drive is working on. Those beyond its limit wait in the order of their coming. */
export class CommandSlots implements Gauge {
  taken = 0;
  readonly #world: World;
  readonly #limit: number;
  readonly #waiting = new Fifo<Errand>();
  #fullNs = 0;
  #changedAtNs = 0;

  constructor(world: World, limit: number) {
    this.#world = world;
    this.#limit = limit;
  }

  /** The time for which commands have had to wait. */
  get busyNs(): number {
    return this.#fullNs + (this.#waiting.length > 0 ? this.#world.nowNs() - this.#changedAtNs : 0);
  }

  /** Calls `start` once the command has a slot, with the present journey. */
  take<T>(start: (command: T) => void, command: T): void {
    if (this.taken < this.#limit) {
      this.taken++;
      start(command);
      return;
    }
    this.#count();
    this.#waiting.push({ action: start, subject: command, journey: this.#world.journey });
  }

  release(): void {
    if (this.#waiting.length === 0) {
      this.taken--;
      return;
    }
    this.#count();
    this.#world.schedule(0, this.#world.perform, this.#waiting.shift());
  }

  #count(): void {
    this.#fullNs = this.busyNs;
    this.#changedAtNs = this.#world.nowNs();
  }
}
