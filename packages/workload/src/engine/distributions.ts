import type { Random } from "@nvmeof/wire";
import {
  bytesIn,
  type Direction,
  type Distribution,
  shareIn,
  type DistributionZone,
} from "../jobs/job.js";

/** Draws one of a region's places, by its number. */
export type Picker = () => number;

export interface Places {
  readonly direction: Direction;
  readonly places: number;
  readonly alignBytes: number;
  readonly hotSpot: number;
}

const EXACT_TERMS = 64;
const GOLDEN_SECTION = (Math.sqrt(5) - 1) / 2;
const BELL_TERMS = 12;

/** The sum of k^-theta for k up to `count`. Its long tail is close enough to an integral. */
function zeta(count: number, theta: number): number {
  const terms = Math.min(count, EXACT_TERMS);
  let sum = ((count + 0.5) ** (1 - theta) - (terms + 0.5) ** (1 - theta)) / (1 - theta);
  for (let k = 1; k <= terms; k++) sum += k ** -theta;
  return sum;
}

/** The method of Gray and others (SIGMOD 1994), which fio uses: exact for the first two ranks. */
function zipfRanks(count: number, theta: number, random: Random): Picker {
  const [total, firstTwo] = [zeta(count, theta), zeta(2, theta)];
  const eta = (1 - (2 / count) ** (1 - theta)) / (1 - firstTwo / total);
  return () => {
    const drawn = random.fraction();
    if (drawn * total < firstTwo) return drawn * total < 1 ? 0 : 1;
    return Math.floor(count * (1 - eta * (1 - drawn)) ** (1 / (1 - theta)));
  };
}

function paretoRanks(count: number, power: number, random: Random): Picker {
  const exponent = Math.log(power) / Math.log(1 - power);
  return () => Math.floor((count - 1) * random.fraction() ** exponent);
}

/** fio's bell has a deviation of a twelfth of the region, which `percent` only blurs further. */
function normalRanks(count: number, percent: number, random: Random): Picker {
  const blur = Math.min(percent / 100, 0.5);
  return () => {
    let fraction = (random.fraction() - 0.5) * blur + 0.5;
    for (let term = 0; term < BELL_TERMS; term++) fraction += random.fraction() / BELL_TERMS;
    // The peak comes out at rank 0, with one flank on each side of it.
    return Math.floor((fraction % 1) * count);
  };
}

const RANKS = { zipf: zipfRanks, pareto: paretoRanks, normal: normalRanks } as const;

const isCoprime = (a: number, b: number): boolean => (b === 0 ? a === 1 : isCoprime(b, a % b));

/** Gives each rank a place of its own, far from those of its neighbours, as fio's hash does. */
function scattered(ranks: Picker, places: number, first: number): Picker {
  let stride = Math.ceil(places * GOLDEN_SECTION);
  while (!isCoprime(stride, places)) stride++;
  return () => {
    const rank = ranks();
    const exact = first + rank * stride;
    if (exact <= Number.MAX_SAFE_INTEGER) return exact % places;
    return Number((BigInt(first) + BigInt(rank) * BigInt(stride)) % BigInt(places));
  };
}

function zonePicker(
  zones: readonly DistributionZone[],
  { places, alignBytes }: Places,
  random: Random,
): Picker {
  let end = 0;
  const spans = zones.map(({ share, size }) => {
    const first = Math.floor(end);
    end += bytesIn(size) / alignBytes + shareIn(size) * places;
    return { share, first, count: Math.floor(end) - first };
  });
  return () => {
    let drawn = random.fraction();
    const { first, count } = spans.find(({ share }) => (drawn -= share) < 0) ?? spans[0]!;
    return first + random.below(count);
  };
}

/** With a stride, each round lies one round's length further on, until the region ends. */
function sequencePicker(blocks: readonly number[], isStrided: boolean, places: number): Picker {
  let count = 0;
  return () => {
    const index = count % blocks.length;
    const place = blocks[index]! + (isStrided ? count - index : 0);
    count = place < places ? count + 1 : 1;
    return place < places ? place : blocks[0]!;
  };
}

export function newPicker(distribution: Distribution, among: Places, random: Random): Picker {
  const { direction, places, hotSpot } = among;
  if (distribution.kind === "zoned")
    return zonePicker(distribution.zones[direction], among, random);
  if (distribution.kind === "sequence")
    return sequencePicker(distribution.blocks, distribution.isStrided, places);
  const { kind, skew, centre = hotSpot } = distribution;
  return scattered(RANKS[kind](places, skew, random), places, Math.floor(centre * places));
}
