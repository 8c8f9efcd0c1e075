export const Stage = { host: 0, network: 1, target: 2, ssd: 3 } as const;
export type Stage = (typeof Stage)[keyof typeof Stage];

/** Where one I/O's time goes. It is always in one stage, so the stages add up to its latency. */
export class Trace {
  readonly startNs: number = 0;
  /** By stage. */
  readonly spentNs = [0, 0, 0, 0];
  #stage: Stage = Stage.host;
  #sinceNs = 0;

  constructor(startNs: number) {
    this.startNs = this.#sinceNs = startNs;
  }

  /** `atNs` may lie in the past, back to the last change of stage. */
  enter(stage: Stage, atNs: number): void {
    if (atNs > this.#sinceNs) {
      this.spentNs[this.#stage]! += atNs - this.#sinceNs;
      this.#sinceNs = atNs;
    }
    this.#stage = stage;
  }
}
