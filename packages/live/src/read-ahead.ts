import { type InputWait, spinForInput } from "./input-wait.js";

/** For so long reads may follow the one that the event loop made, before others get their turn. */
export const READ_AHEAD_MS = 2;
/**
 * Reading ahead would add to a neighbour's latency, so the thread may have gone from one socket to
 * another only twice in this time. That allows for a Keep Alive.
 */
const LONE_MS = 200;
const MAX_PAUSE_TURNS = 4096;
/** So many writes in answer to one read show a deep queue, whose peer will soon send more. */
const DEEP_QUEUE_WRITES = 8;
/** A queue that is waited for is read in small pieces, which no longer show its depth. */
const WAITS_AFTER_DEPTH = 64;
const PATIENCE_MS = 0.2;
/** So many bytes show large transfers, which keep the peer busy for longer before it answers. */
const BULK_BYTES = 192 * 1024;
const BULK_PATIENCE_MS = 1;

/** Which queues spin for their input. To wake a thread that sleeps costs its peer several I/Os. */
export type Spinning = "none" | "deep" | "all";

/** Sockets of any group are neighbours if they share an event loop, so this is the thread's. */
const latest: { reader: object | undefined; readonly changesMs: Float64Array } = {
  reader: undefined,
  /** When the reader last changed: three times, the oldest first. */
  changesMs: new Float64Array(3).fill(-Infinity),
};

/**
 * Decides when a socket is read again without a turn of the event loop. That pays where a peer
 * sends its next batch while we answer the last. A try that finds nothing has cost an exception or
 * a wait, so each one doubles the pause before the next.
 */
export class ReadAhead {
  readonly #spinning: Spinning;
  readonly #wait: InputWait;
  #pauseTurns = 0;
  #turnsLeft = 0;
  #waitsLeft = 0;
  #patienceMs = 0;

  constructor(spinning: Spinning = "none", wait = spinForInput) {
    this.#spinning = spinning;
    this.#wait = wait;
  }

  /** To be asked after each read that the event loop makes. */
  isWorthTrying(reader: object, nowMs: number): boolean {
    const { changesMs } = latest;
    if (reader !== latest.reader) {
      latest.reader = reader;
      changesMs[0] = changesMs[1]!;
      changesMs[1] = changesMs[2]!;
      changesMs[2] = nowMs;
      return false;
    }
    if (nowMs - changesMs[0]! < LONE_MS) return false;
    if (this.#turnsLeft === 0) return true;
    this.#turnsLeft--;
    return false;
  }

  /**
   * Waits if that is likely to pay, given what answered the last read, and whether that read ended
   * within a message. False if nothing came.
   */
  mayHaveInput(fd: number, writes: number, bytes: number, isWithinMessage = false): boolean {
    if (bytes >= BULK_BYTES) this.#expectMore(BULK_PATIENCE_MS);
    else if (writes >= DEEP_QUEUE_WRITES || this.#spinning === "all") this.#expectMore(PATIENCE_MS);
    return writes > 0 || isWithinMessage ? this.#spin(fd) : this.#wait(fd, 0);
  }

  /** The same for the rest of a large message, which its sender has already begun. */
  mayHaveRest(fd: number): boolean {
    this.#expectMore(BULK_PATIENCE_MS);
    return this.#spin(fd);
  }

  foundData(): void {
    this.#pauseTurns >>= 1;
  }

  foundNothing(): void {
    this.#turnsLeft = this.#pauseTurns = Math.min(this.#pauseTurns * 2 + 1, MAX_PAUSE_TURNS);
  }

  #expectMore(patienceMs: number): void {
    if (this.#spinning === "none") return;
    this.#waitsLeft = WAITS_AFTER_DEPTH;
    this.#patienceMs = patienceMs;
  }

  #spin(fd: number): boolean {
    if (this.#waitsLeft === 0) return this.#wait(fd, 0);
    this.#waitsLeft--;
    return this.#wait(fd, this.#patienceMs);
  }
}
