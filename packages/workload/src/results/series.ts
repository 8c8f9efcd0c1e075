import { type Bins, Histogram, mergeBins } from "./histogram.js";

/** A series of samples in brief. With no samples, every figure is 0. */
export interface Summary {
  readonly count: number;
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  /** The sum of the squared distances from the mean. */
  readonly squares: number;
  readonly bins?: Bins;
}

export const NO_SAMPLES: Summary = { count: 0, min: 0, max: 0, mean: 0, squares: 0 };

export class Series {
  #count = 0;
  #min = Infinity;
  #max = 0;
  /** The sums are of distances from the first sample, so that they keep their precision. */
  #first = 0;
  #sum = 0;
  #sumOfSquares = 0;
  readonly #histogram: Histogram | undefined;

  constructor(withHistogram: boolean) {
    if (withHistogram) this.#histogram = new Histogram();
  }

  add(value: number): void {
    if (this.#count++ === 0) this.#first = value;
    if (value < this.#min) this.#min = value;
    if (value > this.#max) this.#max = value;
    const distance = value - this.#first;
    this.#sum += distance;
    this.#sumOfSquares += distance * distance;
    this.#histogram?.add(value);
  }

  summary(): Summary {
    if (this.#count === 0) return NO_SAMPLES;
    return {
      count: this.#count,
      min: this.#min,
      max: this.#max,
      mean: this.#first + this.#sum / this.#count,
      squares: Math.max(0, this.#sumOfSquares - this.#sum ** 2 / this.#count),
      bins: this.#histogram?.bins(),
    };
  }
}

export function standardDeviation({ count, squares }: Summary): number {
  return count > 1 ? Math.sqrt(squares / (count - 1)) : 0;
}

/** The summary of the samples of both. */
export function pooled(a: Summary, b: Summary): Summary {
  if (a.count === 0 || b.count === 0) return a.count === 0 ? b : a;
  const count = a.count + b.count;
  const distance = b.mean - a.mean;
  return {
    count,
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
    mean: a.mean + (distance * b.count) / count,
    squares: a.squares + b.squares + (distance ** 2 * a.count * b.count) / count,
    bins: a.bins && b.bins && mergeBins(a.bins, b.bins),
  };
}

/** The summary of two rates that ran side by side, and so add up. */
export function summed(a: Summary, b: Summary): Summary {
  if (a.count === 0 || b.count === 0) return a.count === 0 ? b : a;
  const count = Math.max(a.count, b.count);
  const variance = standardDeviation(a) ** 2 + standardDeviation(b) ** 2;
  return {
    count,
    min: a.min + b.min,
    max: a.max + b.max,
    mean: a.mean + b.mean,
    squares: variance * (count - 1),
  };
}
