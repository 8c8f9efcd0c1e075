/** Fits the profiles to the published studies, and rewrites the simulator's fitted.json. */

import { minimise, rigNameOf, type Vector } from "@nvmeof/simulator";
import { median } from "../median.js";
import { doubtOf, FACTORS, figuresAt } from "./factors.js";
import { updateFitted } from "./fitted-file.js";
import { errorAt, type Linearised, linearised, POINTS } from "./points.js";

/** Rounds with new slopes. A fit that leaves a rig out keeps the last, and only corrects. */
const ROUNDS = 2;
const CORRECTIONS = 2;
/** What two honest measurements of like rigs may differ by. Beyond it, an error weighs less. */
const SCATTER = 0.08;
/** No figure goes beyond this many doubts from its start. */
const MAX_DOUBTS = 3;
/** What an error counts for in a study that is rough. */
const ROUGH_WEIGHT = 0.6;

/** A residual whose square is the pseudo-Huber loss. */
const softened = (error: number): number =>
  Math.sign(error) * Math.sqrt(2 * (Math.hypot(1, error / SCATTER) - 1));

/** The best factors, if each error went on changing as it does at `from`. */
function step(rows: readonly Linearised[], from: Vector): Vector {
  const residualsAt = (factors: Vector): Vector => [
    ...rows.map(
      ({ point, error, slopes }) =>
        (point.study.isRough ? ROUGH_WEIGHT : 1) *
        softened(slopes.reduce((sum, each, i) => sum + each * (factors[i]! - from[i]!), error)),
    ),
    ...FACTORS.map((factor, index) => factors[index]! / doubtOf(factor)),
  ];
  const bounds = FACTORS.map(
    (each) => [-MAX_DOUBTS * doubtOf(each), MAX_DOUBTS * doubtOf(each)] as const,
  );
  return minimise(residualsAt, from, bounds).point;
}

function corrected(rows: readonly Linearised[], start: Vector): Vector {
  let factors = start;
  for (let count = 0; count < CORRECTIONS; count++) {
    const from = factors;
    factors = step(
      rows.map((row) => ({ ...row, error: errorAt(row.point, from) })),
      from,
    );
  }
  return factors;
}

let best: Vector = FACTORS.map(() => 0);
let rows: Linearised[] = [];
for (let round = 1; round <= ROUNDS; round++) {
  rows = POINTS.map((point) => linearised(point, best));
  const misses = rows.map(({ error }) => Math.abs(Math.expm1(error)));
  console.log(`round ${round}: median error ${median(misses)}`);
  rows = rows.filter(({ slopes }) => slopes.some(Boolean));
  best = step(rows, best);
}
best = corrected(rows, best);

const without: Record<string, object> = {};
for (const rig of new Set(POINTS.map(({ study }) => rigNameOf(study)))) {
  const others = rows.filter(({ point }) => rigNameOf(point.study) !== rig);
  without[rig] = figuresAt(corrected(others, best));
  console.log(`fitted without ${rig}`);
}
updateFitted({ figures: figuresAt(best), without });
