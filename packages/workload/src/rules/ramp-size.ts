import type { Rule, Runner } from "./rule.js";

/** `ramp_size`: the clones of one report entry are measured once they have moved so much together. */
export class RampSize {
  #bytesLeft: number;

  constructor(bytes: number) {
    this.#bytesLeft = bytes;
  }

  ruleFor(runner: Runner): Rule {
    const endRamp = (nowNs: number): void => {
      if (this.#bytesLeft <= 0 && runner.measureFromNs === Infinity)
        runner.beginMeasuring(nowNs, Infinity);
    };
    return {
      // Each clone finds out for itself, as one that starts late must not be timed before it has.
      dueNs(_, nowNs) {
        endRamp(nowNs);
        return nowNs;
      },
      reaped: ({ countedBytes }, nowNs) => {
        this.#bytesLeft -= countedBytes;
        endRamp(nowNs);
      },
    };
  }
}
