import { groupedBy } from "@nvmeof/wire";
import type { Clone } from "@nvmeof/workload";

/** At most so many looks are kept, evenly spaced, so that one of them lies near the middle. */
const MAX_LOOKS = 8;

/** How much of its size each clone had done at one time. */
export interface Look {
  readonly atNs: number;
  readonly shares: ReadonlyMap<Clone, number>;
}

const meanOf = (values: readonly number[]): number =>
  values.reduce((sum, each) => sum + each, 0) / values.length;

function covarianceOf(a: readonly number[], b: readonly number[]): number {
  const [meanA, meanB] = [meanOf(a), meanOf(b)];
  return meanOf(a.map((each, index) => (each - meanA) * (b[index]! - meanB)));
}

/** Times the clones from one moment on. */
export class Paces {
  /** The I/Os that have been counted. */
  ios = 0;
  readonly #look: () => Look;
  #looks: Look[];
  #iosPerLook: number;

  constructor(look: () => Look, iosPerLook: number) {
    this.#look = look;
    this.#looks = [look()];
    this.#iosPerLook = iosPerLook;
  }

  countIo(): void {
    if (++this.ios % this.#iosPerLook !== 0 || this.#looks.push(this.#look()) <= MAX_LOOKS) return;
    this.#looks = this.#looks.filter((_, index) => index % 2 === 0);
    this.#iosPerLook *= 2;
  }

  /**
   * In shares of its size for each nanosecond. Over a short time a clone may just be lucky, and the
   * unluckiest would pass for the last to end. So its difference from its job's mean is believed only
   * as far as the job's differences are the same in both halves of the time.
   */
  of(clones: readonly Clone[]): Map<Clone, number> {
    const [first, last] = [this.#looks[0]!, this.#look()];
    const middle = this.#looks[this.#looks.length >> 1]!;
    const paces = new Map<Clone, number>();
    for (const alike of groupedBy(clones, ({ job }) => job.name)) {
      const between = (from: Look, to: Look): number[] =>
        alike.map(
          (each) => (to.shares.get(each)! - from.shares.get(each)!) / (to.atNs - from.atNs || 1),
        );
      const whole = between(first, last);
      const lasting = covarianceOf(between(first, middle), between(middle, last));
      const hasHalves = first.atNs < middle.atNs && middle.atNs < last.atNs;
      const belief = hasHalves
        ? Math.min(Math.max(lasting / covarianceOf(whole, whole) || 0, 0), 1)
        : 1;
      const mean = meanOf(whole);
      alike.forEach((each, index) => paces.set(each, mean + belief * (whole[index]! - mean)));
    }
    return paces;
  }
}
