import { NS_PER_US } from "@nvmeof/wire";

/** The mean follows about so many of the latest commands. */
const MEMORY = 256;
/**
 * On real hardware a thread sends one command before it takes the next completion, which draws a
 * bunch apart. The model is past both by the time that the command comes, so this stands in for that.
 */
const LEAST_GAP_NS = 10 * NS_PER_US;

/**
 * The live path bunches commands that a host on real hardware would send evenly, each as another
 * ends, and a bunch would queue in the model. So a command that comes about as long after its
 * forerunner's end as the others do is taken to have come exactly that long after it.
 */
export class Jitter {
  #usualNs = 0;
  /** By queue: the even time of its last such command. */
  readonly #lastNs = new WeakMap<object, number>();

  /** The time to give a command. It is moved by at most `mostNs`, and on average not at all. */
  smooth(queue: object, cameNs: number, forerunnerEndNs: number, mostNs: number): number {
    const evenNs = forerunnerEndNs + this.#usualNs;
    const atNs = Math.max(evenNs, (this.#lastNs.get(queue) ?? -Infinity) + LEAST_GAP_NS);
    if (Math.abs(cameNs - atNs) > mostNs) return cameNs;
    // A host that is usually later than `mostNs` is thinking, and its times are its own.
    this.#usualNs = Math.min(Math.max(this.#usualNs + (cameNs - atNs) / MEMORY, -mostNs), mostNs);
    this.#lastNs.set(queue, evenNs);
    return atNs;
  }
}
