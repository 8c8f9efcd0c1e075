/**
 * A Map and a Set for entries that come and go with each command. V8 links each table that a Map has
 * outgrown to the next. Once one has reached the old generation, that chain keeps every later entry
 * alive until a full collection, and each quick one pauses for milliseconds. A fresh Map ends the chain.
 */

const LEAST_DELETIONS = 1024;
/** Copying then adds an eighth of an insertion to each deletion. */
const DELETIONS_PER_ENTRY = 8;

export class ChurningMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletionsLeft = LEAST_DELETIONS;

  get size(): number {
    return this.#map.size;
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    this.#map.delete(key);
    if (--this.#deletionsLeft > 0) return;
    this.#map = new Map(this.#map);
    this.#deletionsLeft = Math.max(LEAST_DELETIONS, DELETIONS_PER_ENTRY * this.#map.size);
  }

  clear(): void {
    this.#map.clear();
  }

  oldest(): Value | undefined {
    return this.#map.values().next().value;
  }

  /** As they are now, the oldest first. */
  values(): Value[] {
    return [...this.#map.values()];
  }
}

export class ChurningSet<Item> extends ChurningMap<Item, Item> {
  add(item: Item): void {
    this.set(item, item);
  }
}
