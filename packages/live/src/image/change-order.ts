import { Fifo } from "@nvmeof/wire";

/** Each new change is compared with all those under way, and a slow disk may gather thousands. */
const MAX_UNDER_WAY = 64;

interface Change {
  readonly offset: number;
  readonly end: number;
  readonly ended: Promise<void>;
}

/**
 * Makes changes that overlap in the order of their coming, and others side by side. A change may
 * outlast its controller, and must not land on top of what the host has written since by another.
 */
export class ChangeOrder {
  readonly #underWay: Change[] = [];
  readonly #waiting = new Fifo<() => void>();

  get isIdle(): boolean {
    return this.#underWay.length === 0;
  }

  /** `make` changes the bytes from `offset` up to `end`, and never rejects. */
  add(offset: number, end: number, make: () => Promise<void>): void {
    if (this.#underWay.length < MAX_UNDER_WAY) this.#begin(offset, end, make);
    else this.#waiting.push(() => this.#begin(offset, end, make));
  }

  async untilIdle(): Promise<void> {
    while (!this.isIdle) await this.#underWay[0]!.ended;
  }

  #begin(offset: number, end: number, make: () => Promise<void>): void {
    const earlier = this.#underWay.filter((each) => each.offset < end && offset < each.end);
    const ended = Promise.all(earlier.map((each) => each.ended))
      .then(make)
      .then(() => {
        this.#underWay.splice(this.#underWay.indexOf(change), 1);
        this.#waiting.shift()?.();
      });
    const change: Change = { offset, end, ended };
    this.#underWay.push(change);
  }
}
