/**
 * An emulation runs ahead of the wall, so a real command may come when the model is past its time.
 * Its I/O then starts late, and makes that up in waits that hold nothing else up: on a long link,
 * and in its drive. Cores, links and drives all do as much work as they would have.
 */
export class Lag {
  /** Set once the command is at the target. Any frames that follow it take their full time. */
  hasArrived = false;
  /** The most that it could have gained on a link. */
  linkNs = 0;
  readonly #startNs: number;
  /** The one link on which it gains, which each of the command's frames crosses. */
  #link: object | undefined;
  #onLinkNs = 0;
  #inDriveNs = 0;

  constructor(lateNs: number) {
    this.#startNs = lateNs;
  }

  get regainedNs(): number {
    return this.#onLinkNs + this.#inDriveNs;
  }

  get leftNs(): number {
    return this.#startNs - this.regainedNs;
  }

  /** The most that one of its frames may gain on this link. */
  wantedOn(link: object): number {
    this.#link ??= link;
    return this.#link === link && !this.hasArrived ? this.#startNs : 0;
  }

  gainOn(link: object, gainNs: number, propagationNs: number): void {
    if (this.#link !== link || this.hasArrived) return;
    this.#onLinkNs = gainNs;
    this.linkNs = propagationNs;
  }

  /** When a drive's wait ends. An I/O that spans several drives waits for them side by side. */
  hastened(startNs: number, endNs: number): number {
    const gainNs = Math.min(this.#startNs - this.#onLinkNs, endNs - startNs);
    this.#inDriveNs = Math.max(this.#inDriveNs, gainNs);
    return endNs - gainNs;
  }
}

/** One direction of a link on which lagging commands catch up. They never pass one another. */
export class Shortcut {
  readonly #propagationNs: number;
  #lastArrivalNs = 0;

  constructor(propagationNs: number) {
    this.#propagationNs = propagationNs;
  }

  /** When a frame that carries these commands, or must keep its place among commands, arrives. */
  arrivalOf(lags: readonly Lag[], usualNs: number): number {
    const wantedNs = lags.length > 0 ? Math.min(...lags.map((lag) => lag.wantedOn(this))) : 0;
    const roomNs = Math.max(usualNs - this.#lastArrivalNs - 1, 0);
    const gainNs = Math.min(wantedNs, this.#propagationNs, roomNs);
    for (const lag of lags) lag.gainOn(this, gainNs, this.#propagationNs);
    return (this.#lastArrivalNs = usualNs - gainNs);
  }
}
