/** A first-in, first-out queue whose `shift` takes constant time at any length. */
export class Fifo<T> {
  /** A ring, whose size is a power of two. */
  #ring: (T | undefined)[] = [undefined];
  #head = 0;
  #length = 0;

  get length(): number {
    return this.#length;
  }

  push(item: T): void {
    if (this.#length === this.#ring.length) this.#grow();
    const ring = this.#ring;
    ring[(this.#head + this.#length++) & (ring.length - 1)] = item;
  }

  peek(): T | undefined {
    return this.#ring[this.#head];
  }

  shift(): T | undefined {
    if (this.#length === 0) return undefined;
    const ring = this.#ring;
    const item = ring[this.#head];
    ring[this.#head] = undefined;
    this.#head = (this.#head + 1) & (ring.length - 1);
    this.#length--;
    return item;
  }

  /** Takes out the first item that matches, wherever it stands. */
  remove(matches: (item: T) => boolean): T | undefined {
    const items = this.takeAll();
    const at = items.findIndex(matches);
    const removed = at < 0 ? undefined : items.splice(at, 1)[0];
    for (const item of items) this.push(item);
    return removed;
  }

  /** Takes out every item, oldest first. */
  takeAll(): T[] {
    const items: T[] = [];
    while (this.#length > 0) items.push(this.shift()!);
    return items;
  }

  #grow(): void {
    const length = this.#length;
    const ring: (T | undefined)[] = this.takeAll();
    while (ring.length < 2 * length) ring.push(undefined);
    this.#ring = ring;
    this.#head = 0;
    this.#length = length;
  }
}
