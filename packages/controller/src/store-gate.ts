import { Fifo } from "@nvmeof/wire";

/**
 * The way to one namespace's store. Commands pass side by side, but some work needs the store to
 * itself: a fused pair, a change of reservation, a resize. All is let through in order of arrival.
 */
export class StoreGate {
  readonly #waiting = new Fifo<{ readonly isAlone: boolean; readonly run: () => void }>();
  #inside = 0;
  #isTaken = false;
  #isAdmitting = false;

  /** Enters if nothing stands in the way. Whoever enters must `leave`. */
  tryEnter(isAlone = false): boolean {
    if (this.#isTaken || this.#waiting.length > 0 || (isAlone && this.#inside > 0)) return false;
    this.#inside++;
    this.#isTaken = isAlone;
    return true;
  }

  /** Calls back once it has entered. */
  enter(run: () => void): void {
    this.#waiting.push({ isAlone: false, run });
    this.#admit();
  }

  /** Calls back once it has entered and all others have left. None follows until it leaves. */
  enterAlone(run: () => void): void {
    this.#waiting.push({ isAlone: true, run });
    this.#admit();
  }

  leave(): void {
    this.#inside--;
    this.#isTaken = false;
    if (this.#waiting.length > 0) this.#admit();
  }

  #admit(): void {
    if (this.#isAdmitting) return;
    this.#isAdmitting = true;
    for (let next = this.#waiting.peek(); next; next = this.#waiting.peek()) {
      if (this.#isTaken || (next.isAlone && this.#inside > 0)) break;
      this.#waiting.shift();
      this.#inside++;
      this.#isTaken = next.isAlone;
      next.run();
    }
    this.#isAdmitting = false;
  }
}

/**
 * Calls back once it is alone at every one of the gates, with a function that leaves them all. It
 * joins all their queues in one step, so two such callers can never wait for each other.
 */
export function enterAllAlone(gates: readonly StoreGate[], run: (leave: () => void) => void): void {
  let missing = gates.length + 1;
  const entered = (): void => {
    if (--missing === 0) run(() => gates.forEach((gate) => gate.leave()));
  };
  for (const gate of gates) gate.enterAlone(entered);
  entered();
}
