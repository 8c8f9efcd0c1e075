import { Fifo } from "@nvmeof/wire";

/** The unacknowledged packets of all the queue pairs to one peer, which share its buffer. */
export class PeerWindow {
  /** The queue pairs that share it. */
  users = 0;
  /** How long the peer has lately taken to answer, smoothed. */
  answerNs = 0;
  readonly #line = new Fifo<() => number>();
  #room: number;

  constructor(packets: number) {
    this.#room = packets;
  }

  get isFull(): boolean {
    return this.#room <= 0;
  }

  onAnswer(afterNs: number): void {
    this.answerNs += (afterNs - this.answerNs) / 8;
  }

  use(packets: number): void {
    this.#room -= packets;
  }

  /** The room goes first to those in line, so that none can be overtaken. */
  free(packets: number): void {
    this.#room += packets;
    for (let grant; !this.isFull && (grant = this.#line.shift());) this.use(grant());
  }

  /** `grant` returns how many packets it takes. */
  joinLine(grant: () => number): void {
    this.#line.push(grant);
  }
}

/** One queue pair's part of a `PeerWindow`. */
export class WindowShare {
  readonly #window: PeerWindow;
  readonly #wake: () => void;
  /** Room that is ours, and has no packet in it. */
  #spare = 0;
  #isInLine = false;
  #hasLeft = false;

  constructor(window: PeerWindow, wake: () => void) {
    this.#window = window;
    this.#wake = wake;
  }

  get hasRoom(): boolean {
    return this.#spare > 0 || !this.#window.isFull;
  }

  /** Wakes the queue pair once it has room. A Read needs it for all of its responses at once. */
  awaitRoom(packets: number): void {
    if (this.#isInLine) return;
    this.#isInLine = true;
    this.#window.joinLine(() => {
      this.#isInLine = false;
      if (this.#hasLeft) return 0;
      this.#spare += packets;
      this.#wake();
      return packets;
    });
  }

  use(packets: number): void {
    const own = Math.min(this.#spare, packets);
    this.#spare -= own;
    this.#window.use(packets - own);
  }

  /** Packets that will be sent again keep their room, or a slow peer would be sent ever more. */
  keep(packets: number): void {
    this.#spare += packets;
  }

  free(packets: number): void {
    this.#window.free(packets);
  }

  freeSpare(): void {
    const spare = this.#spare;
    this.#spare = 0;
    this.#window.free(spare);
  }

  leave(): void {
    this.#hasLeft = true;
    this.freeSpare();
  }
}
