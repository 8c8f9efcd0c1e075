/**
 * A simulation is too slow to search with, so the search follows an estimate. It simulates the few
 * points that the estimate likes best, and then corrects the estimate around the best of those.
 */

import { minimise, type Vector } from "@nvmeof/simulator";
import { Random } from "@nvmeof/wire";
import { type Bounds, minus, type Objective } from "./objective.js";
import type { Modelled } from "./rig.js";
import { type Observation, sumOf } from "./run.js";

const SCATTERED_STARTS = 8;
/** Two points are of one kind if no coordinate differs by more than this. */
const ALIKE = 0.7;
/** A refinement gives up after this many rounds in a row that did no better. */
const PATIENCE = 3;
/** What a step costs, beside an error. It is tripled after each round that did no better. */
const STEP_WEIGHT = 0.01;
/** A point is simulated only if the estimate promises this share of the best cost so far, or less. */
export const WORTHWHILE = 0.85;
/** Over a shorter step than this, a change in the corrections is mostly the simulation's noise. */
const SHORT_STEP = 0.15;
/** Corrections that change by more than this have met an edge, and have no slope to learn. */
const MAX_SURPRISE = 0.3;

export interface Problem {
  readonly objective: Objective;
  estimate(point: Vector): Observation[];
  simulate(point: Vector): Promise<Modelled[]>;
}

/** A point, and how badly it fits. */
export interface Scored {
  readonly point: Vector;
  /** The sum of the squares of its residuals. */
  readonly cost: number;
}

/** A point that has been simulated. */
export interface Trial extends Scored {
  readonly modelled: readonly Modelled[];
  readonly errors: Vector;
  /** The furthest that any IOPS or mean latency is out, as the logarithm of their ratio. */
  readonly worst: number;
}

const dot = (a: Vector, b: Vector): number => a.reduce((sum, each, i) => sum + each * b[i]!, 0);

const estimatedErrors = (problem: Problem, point: Vector): Vector =>
  problem.objective.errorsOf(problem.estimate(point));

/** The worst error, by the estimate alone. */
export const promisedAt = (problem: Problem, point: Vector): number =>
  problem.objective.worstOf(estimatedErrors(problem, point));

/** Whole numbers move freely at first. Then they are rounded, and the others make up for that. */
function minimumFrom(
  start: Vector,
  residualsAt: (point: Vector) => Vector,
  objective: Objective,
): Scored {
  const within = (from: Vector, bounds: Bounds): Scored => {
    const inside = from.map((value, i) => Math.min(Math.max(value, bounds[i]![0]), bounds[i]![1]));
    return minimise(residualsAt, inside, bounds);
  };
  const { point } = within(start, objective.bounds);
  return within(point, objective.wholeBoundsAt(point));
}

/** The estimate's minima, the best first, from the priors, from `guesses` and from points around. */
export function minimaOf(problem: Problem, guesses: readonly Vector[]): Scored[] {
  const { objective } = problem;
  const { priors } = objective;
  const random = new Random(1, 0);
  const starts = [priors, ...guesses];
  const scattered = Array.from({ length: SCATTERED_STARTS }, (_, index) =>
    starts[index % starts.length]!.map((value) => value + 3 * (random.fraction() - 0.5)),
  );
  const residualsAt = (point: Vector): Vector =>
    objective.residualsOf(estimatedErrors(problem, point), point);
  const minima = [...starts, ...scattered]
    .map((start) => minimumFrom(start, residualsAt, objective))
    .sort((a, b) => a.cost - b.cost);
  const areAlike = (a: Vector, b: Vector): boolean =>
    minus(a, b).every((gap) => Math.abs(gap) < ALIKE);
  return minima.filter(
    ({ point }, i) => !minima.slice(0, i).some((better) => areAlike(point, better.point)),
  );
}

export async function trialAt(problem: Problem, point: Vector): Promise<Trial> {
  const { objective } = problem;
  const modelled = await problem.simulate(point);
  const errors = objective.errorsOf(modelled);
  const cost = sumOf(objective.residualsOf(errors, point), (each) => each ** 2);
  return { point, modelled, errors, worst: objective.worstOf(errors), cost };
}

/** Improves on a trial until it is within `enough`, for at most `rounds` more simulations of each run. */
export async function refine(
  problem: Problem,
  first: Trial,
  rounds: number,
  enough: number,
): Promise<Trial> {
  const { objective } = problem;
  const correctionsOf = ({ point, errors }: Trial): Vector =>
    minus(errors, estimatedErrors(problem, point));
  let best = first;
  // How each correction changes with each coordinate, as far as the rounds have shown.
  let slopes: Vector[] = first.errors.map(() => first.point.map(() => 0));
  for (
    let round = 0, failures = 0;
    round < rounds && failures < PATIENCE && best.worst > enough;
    round++
  ) {
    const { point: from } = best;
    const known = correctionsOf(best);
    const guessedAt = (step: Vector): Vector =>
      known.map((each, i) => each + dot(slopes[i]!, step));
    const stepWeight = STEP_WEIGHT * 3 ** failures;
    const residualsAt = (point: Vector): Vector => {
      const step = minus(point, from);
      const guessed = guessedAt(step);
      const errors = estimatedErrors(problem, point).map((error, i) => error + guessed[i]!);
      return [...objective.residualsOf(errors, point), ...step.map((each) => stepWeight * each)];
    };
    const { point, cost } = minimumFrom(from, residualsAt, objective);
    if (cost > WORTHWHILE * best.cost) break;
    const trial = await trialAt(problem, point);

    // Broyden's update: the least change of the slopes that explains what was seen.
    const step = minus(point, from);
    const length = dot(step, step) + SHORT_STEP ** 2;
    slopes = minus(correctionsOf(trial), guessedAt(step)).map((surprise, figure) => {
      const learnt = Math.min(Math.max(surprise, -MAX_SURPRISE), MAX_SURPRISE) / length;
      return slopes[figure]!.map((slope, i) => slope + learnt * step[i]!);
    });
    failures = trial.cost < best.cost ? 0 : failures + 1;
    if (failures === 0) best = trial;
  }
  return best;
}
