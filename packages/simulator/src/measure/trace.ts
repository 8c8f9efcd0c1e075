import type { Clone } from "@nvmeof/workload";

export const Stage = { host: 0, network: 1, target: 2, ssd: 3 } as const;
export type Stage = (typeof Stage)[keyof typeof Stage];

/** Whose an I/O is. */
export interface Source {
  readonly clone: Clone;
  /** The indexes of its reporting group, and of its host. */
  readonly group: number;
  readonly host: number;
}

/** Where one I/O's time goes. It is always in one stage, so the stages add up to its latency. */
export class Trace {
  readonly source: Source;
  readonly isRead: boolean;
  readonly startNs: number = 0;
  /** By stage. */
  readonly spentNs = [0, 0, 0, 0];
  #stage: Stage = Stage.host;
  #sinceNs = 0;

  constructor(source: Source, isRead: boolean, startNs: number) {
    this.isRead = isRead;
    this.source = source;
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
