/** How far a set of values is from reproducing the runs, as a list of residuals for least squares. */

import type { ScenarioSetting, Vector } from "@nvmeof/simulator";
import { type BaselineRun, DIRECTIONS, isLocal, type Observation } from "./run.js";
import type { Unknown } from "./unknowns.js";

// What each counts for, beside the same error in IOPS or in mean latency.
const CPU_WEIGHT = 0.06;
const FULL_CPU_WEIGHT = 0.5;
const PRIOR_WEIGHT = 0.006;
/** A fit is judged by its worst error. So errors well below this count for less, and the others for more. */
const SMALL_ERROR = 0.07;
const STRESS = { least: 0.4, most: 4 };
/** A direction that was starved is taken as this far out, and not as infinitely so. */
const STARVED = -10;

/** One figure of one run, which the model should reproduce. */
interface Figure {
  readonly run: number;
  /** Absent for IOPS and mean latencies, by which a fit is judged. */
  readonly weight?: number;
  readonly of: (observation: Observation) => number | undefined;
}

function figuresIn(measured: BaselineRun, run: number): Figure[] {
  const judged = measured.streams.flatMap((_, stream) =>
    DIRECTIONS.flatMap((direction) =>
      (["iops", "meanNs"] as const).map((figure): Figure => ({
        run,
        of: (each) => each.streams[stream]![direction]?.[figure],
      })),
    ),
  );
  // Over a fabric much of the work is done by the kernel's threads, which fio does not count.
  const weight = measured.isCpuBound ? FULL_CPU_WEIGHT : isLocal(measured) ? CPU_WEIGHT : 0;
  const cpu: Figure = { run, weight, of: (each) => each.cpuNs };
  return [...judged, cpu].filter((figure) => figure.weight !== 0 && figure.of(measured));
}

function stressed(error: number): number {
  const size = (error / SMALL_ERROR) ** 2;
  return (error * (STRESS.least + STRESS.most * size)) / (1 + size);
}

export type Bounds = readonly (readonly [low: number, high: number])[];

export const minus = (a: Vector, b: Vector): number[] => a.map((each, i) => each - b[i]!);

/** A point has a coordinate for each unknown. An error is the logarithm of modelled over measured. */
export class Objective {
  readonly priors: Vector;
  readonly bounds: Bounds;
  readonly #unknowns: readonly Unknown[];
  readonly #leaders: readonly number[];
  readonly #figures: readonly Figure[];
  readonly #measured: Vector;

  constructor(runs: readonly BaselineRun[], unknowns: readonly Unknown[]) {
    this.#unknowns = unknowns;
    this.#leaders = unknowns.map(({ follows }) => unknowns.findIndex(({ key }) => key === follows));
    this.#figures = runs.flatMap(figuresIn);
    this.#measured = this.#figures.map(({ run, of }) => of(runs[run]!)!);
    this.priors = this.pointOf(unknowns.map(({ prior }) => prior));
    this.bounds = unknowns.map(({ min, max, floor }) => [
      Math.log(min + floor),
      Math.log(max + floor),
    ]);
  }

  pointOf(values: Vector): Vector {
    return values.map((value, i) => Math.log(value + this.#unknowns[i]!.floor));
  }

  valuesAt(point: Vector): Record<string, number> {
    return Object.fromEntries(
      this.#unknowns.map(({ key, floor }, i) => [key, Math.max(Math.exp(point[i]!) - floor, 0)]),
    );
  }

  /** The bounds that hold each whole number at the one nearest to the point. */
  wholeBoundsAt(point: Vector): Bounds {
    return this.#unknowns.map(({ isWhole }, i) => {
      const whole = Math.log(Math.round(Math.exp(point[i]!)));
      return isWhole ? [whole, whole] : this.bounds[i]!;
    });
  }

  settingsAt(point: Vector): ScenarioSetting[] {
    const values = this.valuesAt(point);
    return this.#unknowns.map(({ key, floor, min, max, isWhole }) => {
      const value = values[key]!;
      const rounded = isWhole ? Math.round(value) : Number(value.toPrecision(4));
      return { key, text: String(value < floor / 500 ? 0 : Math.min(Math.max(rounded, min), max)) };
    });
  }

  errorsOf(observations: readonly Observation[]): Vector {
    return this.#figures.map(({ run, of }, i) =>
      Math.max(Math.log((of(observations[run]!) || 0) / this.#measured[i]!), STARVED),
    );
  }

  /** The furthest that any IOPS or mean latency is out. */
  worstOf(errors: Vector): number {
    return Math.max(...errors.filter((_, i) => !this.#figures[i]!.weight).map(Math.abs));
  }

  residualsOf(errors: Vector, point: Vector): number[] {
    const moves = minus(point, this.priors);
    return [
      ...this.#figures.map(({ weight }, i) =>
        weight ? weight * errors[i]! : stressed(errors[i]!),
      ),
      ...this.#unknowns.map(
        ({ stiffness }, i) =>
          PRIOR_WEIGHT * stiffness * (moves[i]! - (moves[this.#leaders[i]!] ?? 0)),
      ),
    ];
  }
}
