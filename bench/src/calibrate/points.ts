import {
  modelledFigure,
  type PublishedRun,
  simulate,
  simulationsOf,
  STUDIES,
  type Study,
  transportShareOf,
  type Vector,
} from "@nvmeof/simulator";
import { bearsOn, FACTORS, figuresAt } from "./factors.js";

/** A published figure that the profiles are fitted to. */
export interface Point {
  readonly study: Study;
  readonly run: PublishedRun;
}

/** A point's error at some factors, and how that moves with each of them. */
export interface Linearised {
  readonly point: Point;
  readonly error: number;
  readonly slopes: Vector;
}

export const POINTS: readonly Point[] = STUDIES.flatMap((study) =>
  study.runs.filter(({ fit }) => fit).map((run) => ({ study, run })),
);

/** Far enough for a slope to stand clear of a short simulation's noise. */
const NUDGE = 0.25;
/** Where the transport decides less of a run than this, its slopes would be only that noise. */
const LEAST_SHARE = 0.03;
const CPU_METRICS: readonly unknown[] = ["hostCpuPercent", "targetCpuUs"];

/** The error is the logarithm of modelled over published. */
function rerun({ study, run }: Point, factors: Vector): { error: number; canMove: boolean } {
  const simulations = simulationsOf(study, run, figuresAt(factors));
  const outcomes = simulations.map((simulation) => simulate(simulation)[0]!);
  return {
    error: Math.log(modelledFigure(run.fit!, simulations, outcomes) / run.published[run.fit!]!),
    canMove:
      CPU_METRICS.includes(run.fit) ||
      transportShareOf(simulations[0]!, outcomes[0]!) >= LEAST_SHARE,
  };
}

export const errorAt = (point: Point, factors: Vector): number => rerun(point, factors).error;

export function linearised(point: Point, factors: Vector): Linearised {
  const [simulation] = simulationsOf(point.study, point.run);
  const { error, canMove } = rerun(point, factors);
  const slopes = FACTORS.map((factor, axis) =>
    canMove && bearsOn(factor, simulation!, point.study)
      ? (errorAt(point, factors.with(axis, factors[axis]! + NUDGE)) - error) / NUDGE
      : 0,
  );
  return { point, error, slopes };
}
