const FIRST_CAPACITY = 64;

/**
 * A heap of times. Each entry has a slot, a small number under which its owner keeps what it is
 * for, so sorting moves only numbers. Entries that are due together leave in the order of adding.
 */
export class DueHeap {
  /** Both by place in the heap. The places beyond its end hold the slots that are free. */
  #dueNs = new Float64Array(FIRST_CAPACITY);
  #slots = Int32Array.from(this.#dueNs.keys());
  /** By slot. */
  #orders = new Float64Array(FIRST_CAPACITY);
  #end = 0;
  #added = 0;
  /**
   * The root is left empty when it is taken. An event mostly adds another that is due soon, which
   * then sinks a short way, where the last entry would have sunk to the bottom.
   */
  #rootIsEmpty = false;

  get size(): number {
    return this.#rootIsEmpty ? this.#end - 1 : this.#end;
  }

  /** Tells a slot's present entry from its earlier ones. */
  orderOf(slot: number): number {
    return this.#orders[slot]!;
  }

  /** Returns the entry's slot. */
  add(dueNs: number): number {
    if (this.#end === this.#slots.length) this.#grow();
    const slot = this.#slots[this.#rootIsEmpty ? 0 : this.#end]!;
    this.#orders[slot] = this.#added++;
    if (this.#rootIsEmpty) this.#fillRoot(dueNs, slot);
    else this.#append(dueNs, slot);
    return slot;
  }

  /** Of a heap that is not empty. */
  firstDueNs(): number {
    this.#mendRoot();
    return this.#dueNs[0]!;
  }

  firstSlot(): number {
    this.#mendRoot();
    return this.#slots[0]!;
  }

  /** Returns the slot, which the next `add` may use again. */
  takeFirst(): number {
    this.#mendRoot();
    this.#rootIsEmpty = true;
    return this.#slots[0]!;
  }

  #mendRoot(): void {
    if (!this.#rootIsEmpty) return;
    const last = --this.#end;
    const slot = this.#slots[last]!;
    this.#slots[last] = this.#slots[0]!;
    this.#fillRoot(this.#dueNs[last]!, slot);
  }

  #append(dueNs: number, slot: number): void {
    const times = this.#dueNs;
    const slots = this.#slots;
    let at = this.#end++;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (times[parent]! <= dueNs) break;
      times[at] = times[parent]!;
      slots[at] = slots[parent]!;
      at = parent;
    }
    times[at] = dueNs;
    slots[at] = slot;
  }

  #fillRoot(dueNs: number, slot: number): void {
    const times = this.#dueNs;
    const slots = this.#slots;
    const orders = this.#orders;
    const end = this.#end;
    let at = 0;
    for (let child = 1; child < end; child = 2 * at + 1) {
      if (child + 1 < end) {
        const left = times[child]!;
        const right = times[child + 1]!;
        // As arithmetic: a branch here would be guessed wrong half of the time.
        if (left !== right) child += +(right < left);
        else if (orders[slots[child + 1]!]! < orders[slots[child]!]!) child++;
      }
      const childNs = times[child]!;
      if (dueNs < childNs || (dueNs === childNs && orders[slot]! < orders[slots[child]!]!)) break;
      times[at] = childNs;
      slots[at] = slots[child]!;
      at = child;
    }
    times[at] = dueNs;
    slots[at] = slot;
    this.#rootIsEmpty = false;
  }

  #grow(): void {
    const capacity = 2 * this.#slots.length;
    const [times, orders] = [new Float64Array(capacity), new Float64Array(capacity)];
    const slots = Int32Array.from(times.keys());
    times.set(this.#dueNs);
    orders.set(this.#orders);
    slots.set(this.#slots);
    [this.#dueNs, this.#orders, this.#slots] = [times, orders, slots];
  }
}
