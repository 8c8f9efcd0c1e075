import type { Timer } from "@nvmeof/wire";
import type { World } from "../world.js";

/** A timer that is set far more often than it rings. Putting it off costs no event. */
export class Alarm {
  readonly #world: World;
  readonly #ring: () => void;
  #dueNs = Infinity;
  #timer: Timer | undefined;
  #timerNs = Infinity;

  constructor(world: World, ring: () => void) {
    this.#world = world;
    this.#ring = ring;
  }

  get isSet(): boolean {
    return this.#dueNs < Infinity;
  }

  set(delayNs: number): void {
    this.#dueNs = this.#world.nowNs() + delayNs;
    if (this.#dueNs < this.#timerNs) this.#startTimer();
  }

  clear(): void {
    this.#dueNs = Infinity;
  }

  #startTimer(): void {
    this.#timer?.cancel();
    this.#timerNs = this.#dueNs;
    this.#timer = this.#world.after(this.#dueNs - this.#world.nowNs(), () => {
      const isDue = this.#dueNs <= this.#timerNs;
      this.#timerNs = Infinity;
      if (isDue) {
        this.clear();
        this.#ring();
      } else if (this.isSet) {
        this.#startTimer();
      }
    });
  }
}
