/** The method of batch means: how far a figure would differ in another run, from how its parts differ. */

export const BATCHES = 10;
/** At most so many running totals are kept, evenly spaced, so that the batches can be nearly equal. */
const MAX_MARKS = 80;
/** Student's t for 95% confidence, by degrees of freedom. */
const STUDENT = [Infinity, 12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];
/** So few batches can only hint at their correlation, and no more than this is believed. */
const MOST_CORRELATION = 0.5;
/** A change is a trend, and no chance, if it is this many times the batches' own scatter. */
const SIGNIFICANT = { slope: 4.5, firstBatch: 6 };

/** The totals after some number of I/Os. */
interface Mark {
  readonly ios: number;
  readonly elapsedNs: number;
  readonly latencyNs: number;
}

/** What the batches say of a figure. All are shares of the figure. */
export interface Scatter {
  /** Half the width of its 95% confidence interval. */
  readonly margin: number;
  /** How far it moved from the start to the end, or 0 if chance explains that. */
  readonly drift: number;
  /** The lowest that any batch had. */
  readonly least: number;
}

export interface Scatters {
  /** Of the time from one completion to the next, which is the inverse of IOPS. */
  readonly gap: Scatter;
  readonly latency: Scatter;
}

const sumOf = (values: readonly number[]): number => values.reduce((sum, each) => sum + each, 0);
const squaresOf = (values: readonly number[]): number => sumOf(values.map((each) => each ** 2));

/** A series of completions. */
export class Batches {
  ios = 0;
  /** Added up. */
  latencyNs = 0;
  #marks: Mark[] = [{ ios: 0, elapsedNs: 0, latencyNs: 0 }];
  #iosPerMark = 1;
  #elapsedNs = 0;

  /** An I/O has ended, `elapsedNs` after the start of the series. */
  add(elapsedNs: number, latencyNs: number): void {
    this.#elapsedNs = elapsedNs;
    this.latencyNs += latencyNs;
    if (++this.ios % this.#iosPerMark !== 0) return;
    if (this.#marks.push(this.#totals()) <= MAX_MARKS) return;
    this.#marks = this.#marks.filter((_, index) => index % 2 === 0);
    this.#iosPerMark *= 2;
  }

  /** For a series that should be level. */
  scatters(): Scatters {
    return this.#scatters(scatterOf);
  }

  /** For a whole job, whose queue fills at the start and empties at the end. */
  scattersAboutCurve(): Scatters {
    const { gap, latency } = this.#scatters(scatterAboutCurveOf);
    // In a queue, chance adds up from one I/O to the next, which only the gaps show.
    return { gap, latency: { ...latency, margin: Math.max(latency.margin, gap.margin) } };
  }

  #scatters(scatterOf: (amounts: number[], ios: number[]) => Scatter): Scatters {
    const spans = this.#marks.length - 1;
    const count = Math.min(spans, BATCHES);
    const starts = Array.from(
      { length: count },
      (_, index) => this.#marks[Math.round((index * spans) / count)]!,
    );
    const ends = [...starts.slice(1), this.#totals()];
    const batchesOf = (key: keyof Mark): number[] =>
      starts.map((start, index) => ends[index]![key] - start[key]);
    const ios = batchesOf("ios");
    return {
      gap: scatterOf(batchesOf("elapsedNs"), ios),
      latency: scatterOf(batchesOf("latencyNs"), ios),
    };
  }

  #totals(): Mark {
    return { ios: this.ios, elapsedNs: this.#elapsedNs, latencyNs: this.latencyNs };
  }
}

/** Of the figure that is the sum of `amounts` over the sum of `ios`. */
export function scatterOf(amounts: readonly number[], ios: readonly number[]): Scatter {
  const count = ios.length;
  const [total, totalIos] = [sumOf(amounts), sumOf(ios)];
  if (count < 2 || total === 0) return { margin: Infinity, drift: 0, least: 0 };
  // What each batch adds to the figure, beyond its due.
  const excesses = amounts.map((amount, index) => amount / total - ios[index]! / totalIos);
  const squares = squaresOf(excesses);
  // Neighbours that are alike hold less information than independent batches would.
  const alike = sumOf(excesses.slice(1).map((each, index) => each * excesses[index]!)) / squares;
  const correlation = Math.min(Math.max(alike || 0, 0), MOST_CORRELATION);
  const variance = (((squares * count) / (count - 1)) * (1 + correlation)) / (1 - correlation);
  return {
    margin: STUDENT[count - 1]! * Math.sqrt(variance),
    drift: count < BATCHES ? 0 : Math.max(slopeOf(excesses), headStartOf(excesses)),
    least: Math.min(...amounts.map((amount, index) => amount / total / (ios[index]! / totalIos))),
  };
}

/** The same from how each inner batch differs from its neighbours, if they clearly lie on a curve. */
function scatterAboutCurveOf(amounts: readonly number[], ios: readonly number[]): Scatter {
  const level = scatterOf(amounts, ios);
  if (ios.length < BATCHES) return level;
  const figure = sumOf(amounts) / sumOf(ios);
  const inner = amounts.map((amount, index) => amount / ios[index]! / figure).slice(1, -1);
  const bends = inner.slice(2).map((each, index) => each - 2 * inner[index + 1]! + inner[index]!);
  // A bend has six times a batch's variance, and neighbouring bends overlap.
  const variance = squaresOf(bends) / bends.length / 6 / BATCHES;
  const margin = STUDENT[bends.length / 2]! * Math.sqrt(variance);
  return margin < level.margin / 2 ? { ...level, margin } : level;
}

/** The rise or fall of a straight line through the batches. */
function slopeOf(excesses: readonly number[]): number {
  const count = excesses.length;
  const places = excesses.map((_, index) => index - (count - 1) / 2);
  const slope = sumOf(excesses.map((each, index) => each * places[index]!)) / squaresOf(places);
  const left = squaresOf(excesses.map((each, index) => each - slope * places[index]!));
  const error = Math.sqrt(left / (count - 2) / squaresOf(places));
  return Math.abs(slope) > SIGNIFICANT.slope * error ? Math.abs(slope) * count * (count - 1) : 0;
}

/** The last of a start-up shows in the first batch alone. This is the slope that would do as much harm. */
function headStartOf([first, ...others]: readonly number[]): number {
  const mean = sumOf(others) / others.length;
  const deviation = Math.sqrt(squaresOf(others.map((each) => each - mean)) / (others.length - 1));
  const lead = Math.abs(first! - mean);
  return lead > SIGNIFICANT.firstBatch * deviation ? 2 * lead : 0;
}
