import { Tally } from "./tally.js";

/**
 * A bounded number of tallies, and one more for all that has none of its own. A key gets its place
 * with its first command, so one that is idle keeps no busy one out.
 */
export class TallyTable<Key> {
  readonly others = new Tally();
  readonly #maxSeries: number;
  readonly #present = new Map<Key, Tally>();
  /** Those that have left, the earliest first. Each keeps its place until another needs it. */
  readonly #departed = new Map<Key, Tally>();

  constructor(maxSeries: number) {
    this.#maxSeries = maxSeries;
  }

  get keys(): Key[] {
    return [...this.#present.keys(), ...this.#departed.keys()];
  }

  tallyOf(key: Key): Tally {
    return this.#present.get(key) ?? this.#open(key);
  }

  /** The tallies, and empty ones for those of `idle` that have none, as far as there is room. */
  entries(idle: Iterable<Key>): [Key, Tally][] {
    const all = new Map([...this.#present, ...this.#departed]);
    for (const key of idle) {
      if (all.size === this.#maxSeries) break;
      if (!all.has(key)) all.set(key, new Tally());
    }
    return [...all];
  }

  /** If it has left before and still has its place, that is safe again. */
  arrive(key: Key): void {
    move(key, this.#departed, this.#present);
  }

  depart(key: Key): void {
    move(key, this.#present, this.#departed);
  }

  /** Frees its place, and adds its counts to the others'. */
  fold(key: Key): void {
    this.depart(key);
    this.others.absorb(this.#departed.get(key)!);
    this.#departed.delete(key);
  }

  #open(key: Key): Tally {
    if (this.#present.size === this.#maxSeries) return this.others;
    if (this.#present.size + this.#departed.size === this.#maxSeries) {
      this.fold(this.#departed.keys().next().value as Key);
    }
    const tally = new Tally();
    this.#present.set(key, tally);
    return tally;
  }
}

function move<Key>(key: Key, from: Map<Key, Tally>, to: Map<Key, Tally>): void {
  const tally = from.get(key);
  if (!tally) return;
  from.delete(key);
  to.set(key, tally);
}
