import type { InputWait } from "./input-wait.js";

/** For so long reads may follow the one that the event loop made, before others get their turn. */
export const READ_AHEAD_MS = 2;
/** Reading ahead would add to a neighbour's latency, so all must have been silent for this long. */
const LONE_TURNS = 1024;
const MAX_PAUSE_TURNS = 4096;
/** So many writes in answer to one read show a deep queue, whose peer will soon send more. */
const DEEP_QUEUE_WRITES = 8;
/** A queue that is waited for is read in small pieces, which no longer show its depth. */
const WAITS_AFTER_DEPTH = 64;
const PATIENCE_MS = 0.2;

/** Sockets of any group are neighbours if they share an event loop, so this is the thread's. */
const latest: { reader: object | undefined; turns: number } = { reader: undefined, turns: 0 };

/**
 * Decides when a socket is read again without a turn of the event loop. That pays where a peer
 * sends its next batch while we answer the last. A try that finds nothing has cost an exception or
 * a wait, so each one doubles the pause before the next.
 */
export class ReadAhead {
  readonly #wait: InputWait | undefined;
  readonly #writesToWait: number;
  #pauseTurns = 0;
  #turnsLeft = 0;
  #waitsLeft = 0;

  /** With `wait`, a deep queue spins for its input rather than sleep; with `poll`, any queue. */
  constructor(wait?: InputWait, poll = false) {
    this.#wait = wait;
    this.#writesToWait = poll ? 1 : DEEP_QUEUE_WRITES;
  }

  /** To be asked after each read that the event loop makes. */
  isWorthTrying(reader: object): boolean {
    if (reader !== latest.reader) {
      latest.reader = reader;
      latest.turns = 0;
    }
    if (latest.turns < LONE_TURNS) latest.turns++;
    else if (this.#turnsLeft > 0) this.#turnsLeft--;
    else return true;
    return false;
  }

  /** Waits if that is likely to pay, given the writes since the last read. False if nothing came. */
  mayHaveInput(fd: number, writes: number): boolean {
    if (!this.#wait) return true;
    if (writes >= this.#writesToWait) this.#waitsLeft = WAITS_AFTER_DEPTH;
    if (writes === 0 || this.#waitsLeft === 0) return this.#wait(fd, 0);
    this.#waitsLeft--;
    return this.#wait(fd, PATIENCE_MS);
  }

  foundData(): void {
    this.#pauseTurns >>= 1;
  }

  foundNothing(): void {
    this.#turnsLeft = this.#pauseTurns = Math.min(this.#pauseTurns * 2 + 1, MAX_PAUSE_TURNS);
  }
}
