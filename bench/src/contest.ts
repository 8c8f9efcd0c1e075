import { median } from "./median.js";

/** Runs once, and gives its I/Os per second. */
export type Contender = () => Promise<number>;

/** What stands against each other in one row. */
export type Contenders = Record<string, Contender>;

/** A heading, then a numerator and a denominator. With no denominator, the figure is a rate. */
export type Column = readonly [heading: string, above: string, below?: string];

/** The least that a ratio may be, by the contender in its numerator. */
export type Floors = Readonly<Record<string, number>>;

/** One column's result, and the floor that it missed, if any. */
export interface Figure {
  readonly text: string;
  readonly missed?: string;
}

function formatRatio(ratio: number): string {
  return ratio < 0.1 ? `1/${(1 / ratio).toFixed(0)}` : ratio.toFixed(2);
}

function formatRate(perSecond: number): string {
  return `${(perSecond / 1000).toFixed(perSecond < 20_000 ? 1 : 0)}k`;
}

/**
 * For each column the median over the rounds, or "-" where a contender is missing. Each round runs
 * every contender once, so that a ratio compares neighbours in time.
 */
export async function holdContest(
  contenders: Contenders,
  columns: readonly Column[],
  floors: Floors,
  rounds: number,
): Promise<Figure[]> {
  const samples = new Map(Object.keys(contenders).map((name) => [name, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) samples.get(name)!.push(await run());
  }
  return columns.map(([heading, numerator, denominator]) => {
    const above = samples.get(numerator);
    if (above && denominator === undefined) return { text: formatRate(median(above)) };
    const below = samples.get(denominator ?? "");
    if (!above || !below) return { text: "-" };
    const ratio = median(above.map((rate, i) => rate / below[i]!));
    const floor = floors[numerator] ?? 0;
    const text = formatRatio(ratio);
    return ratio >= floor
      ? { text }
      : { text, missed: `${heading} is under ${formatRatio(floor)}` };
  });
}
