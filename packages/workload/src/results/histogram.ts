/** fio's buckets: exact below 128 ns, then 64 for each doubling, up to about 17 s. */
const PRECISION_BITS = 6;
const PER_DOUBLING = 1 << PRECISION_BITS;
export const BUCKET_COUNT = 29 * PER_DOUBLING;

/** A histogram lists this many samples before it takes the 15 KB that counting them needs. */
const MAX_LISTED = 256;

function bucketOfInt32(valueNs: number): number {
  const shift = Math.max(0, 31 - PRECISION_BITS - Math.clz32(valueNs));
  return (shift << PRECISION_BITS) + (valueNs >> shift);
}

export function bucketOf(valueNs: number): number {
  if (valueNs < 2 ** 31) return bucketOfInt32(valueNs);
  // Bit operations see 32 bits, so a long time is scaled down by four doublings first.
  return valueNs < 2 ** 34 ? bucketOfInt32(valueNs / 16) + 4 * PER_DOUBLING : BUCKET_COUNT - 1;
}

const widthOf = (bucket: number): number => 2 ** Math.max(0, (bucket >> PRECISION_BITS) - 1);

export function bucketStartNs(bucket: number): number {
  return bucket < PER_DOUBLING
    ? bucket
    : (PER_DOUBLING + (bucket % PER_DOUBLING)) * widthOf(bucket);
}

/** The value that stands for a bucket: its middle. */
const bucketValueNs = (bucket: number): number =>
  bucketStartNs(bucket) + Math.floor(widthOf(bucket) / 2);

/** The buckets that are not empty, from the lowest up. */
export type Bins = readonly (readonly [valueNs: number, count: number])[];

/** `counts` has one for each bucket. */
export function binsOf(counts: Float64Array): Bins {
  const bins: [number, number][] = [];
  for (let bucket = 0; bucket < BUCKET_COUNT; bucket++) {
    if (counts[bucket]! > 0) bins.push([bucketValueNs(bucket), counts[bucket]!]);
  }
  return bins;
}

export class Histogram {
  #listed: number[] = [];
  #counts: Float64Array | undefined;

  add(valueNs: number): void {
    const bucket = bucketOf(valueNs);
    if (this.#counts) {
      this.#counts[bucket]!++;
    } else if (this.#listed.push(bucket) === MAX_LISTED) {
      this.#startCounting();
    }
  }

  bins(): Bins {
    if (this.#counts) return binsOf(this.#counts);
    const sorted = this.#listed.toSorted((low, high) => low - high);
    return mergeBins(
      sorted.map((bucket) => [bucketValueNs(bucket), 1]),
      [],
    );
  }

  #startCounting(): void {
    this.#counts = new Float64Array(BUCKET_COUNT);
    for (const bucket of this.#listed) this.#counts[bucket]!++;
    this.#listed = [];
  }
}

export function mergeBins(a: Bins, b: Bins): Bins {
  const merged: Bins[number][] = [];
  for (let [inA, inB] = [0, 0]; inA < a.length || inB < b.length;) {
    const bin = (a[inA]?.[0] ?? Infinity) <= (b[inB]?.[0] ?? Infinity) ? a[inA++]! : b[inB++]!;
    const last = merged.at(-1);
    if (last?.[0] === bin[0]) merged[merged.length - 1] = [bin[0], last[1] + bin[1]];
    else merged.push(bin);
  }
  return merged;
}

/** The value at or below which `percent` of the samples lie; 0 if there are none. */
export function percentileOf(bins: Bins, percent: number): number {
  const total = bins.reduce((sum, [, count]) => sum + count, 0);
  // Allows for the rounding in, say, 99.9% of 1000.
  let left = (percent / 100) * total * (1 - 1e-12);
  for (const [valueNs, count] of bins) {
    left -= count;
    if (left <= 0) return valueNs;
  }
  return 0;
}
