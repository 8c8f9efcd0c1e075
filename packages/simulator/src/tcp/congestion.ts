import { NS_PER_S } from "@nvmeof/wire";
import { TCP } from "../profiles.js";

const MIN_WINDOW = 2;

/** A congestion window, in segments. Its sender tells it of at most one event in a round trip. */
export abstract class Congestion {
  window = TCP.initialWindow;
  protected threshold = Infinity;

  get isInSlowStart(): boolean {
    return this.window < this.threshold;
  }

  /** `segments` were delivered while the window was what held the sender back. */
  grow(segments: number, nowNs: number, roundTripNs: number): void {
    if (this.isInSlowStart) this.window = Math.min(this.window + segments, this.threshold);
    else this.avoid(segments, nowNs, roundTripNs);
  }

  onTimeout(isFirst: boolean): void {
    if (isFirst) this.onLoss();
    this.window = 1;
  }

  abstract onLoss(): void;
  abstract onMark(): void;
  /** A round trip has ended, in which `share` of the segments were marked. */
  onRound?(share: number): void;

  protected abstract avoid(segments: number, nowNs: number, roundTripNs: number): void;

  protected cut(factor: number): void {
    this.window = this.threshold = Math.max(this.window * factor, MIN_WINDOW);
  }
}

/** RFC 9438, without HyStart. It treats a mark as a loss. */
export class Cubic extends Congestion {
  #plateau = 0;
  #epochNs: number | undefined;
  #secondsToPlateau = 0;
  /** What Reno would have reached, which is more on short paths. */
  #renoWindow = 0;

  onLoss(): void {
    const { cubicBeta } = TCP;
    // A flow that loses before regaining its last plateau gives way to newcomers.
    this.#plateau = this.window * (this.window < this.#plateau ? (1 + cubicBeta) / 2 : 1);
    this.#epochNs = undefined;
    this.cut(cubicBeta);
  }

  onMark(): void {
    this.onLoss();
  }

  protected avoid(segments: number, nowNs: number, roundTripNs: number): void {
    const { cubicScale, cubicBeta } = TCP;
    if (this.#epochNs === undefined) {
      this.#epochNs = nowNs;
      this.#renoWindow = this.window;
      this.#plateau = Math.max(this.#plateau, this.window);
      this.#secondsToPlateau = Math.cbrt((this.#plateau - this.window) / cubicScale);
    }
    const seconds = (nowNs + roundTripNs - this.#epochNs) / NS_PER_S;
    const curve = cubicScale * (seconds - this.#secondsToPlateau) ** 3 + this.#plateau;
    const goal = Math.min(Math.max(curve, this.window), 1.5 * this.window);
    this.#renoWindow += (((3 * (1 - cubicBeta)) / (1 + cubicBeta)) * segments) / this.window;
    this.window = Math.max(
      this.window + ((goal - this.window) * segments) / this.window,
      this.#renoWindow,
    );
  }
}

/** RFC 8257: Reno, but a mark cuts the window only as far as marks have been frequent. */
export class Dctcp extends Congestion {
  #markedShare = 1;

  onLoss(): void {
    this.cut(0.5);
  }

  onMark(): void {
    this.cut(1 - this.#markedShare / 2);
  }

  override onRound(share: number): void {
    this.#markedShare += TCP.dctcpGain * (share - this.#markedShare);
  }

  protected avoid(segments: number): void {
    this.window += segments / this.window;
  }
}
