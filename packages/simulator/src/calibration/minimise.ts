export type Vector = readonly number[];

const ITERATIONS = 60;
const NUDGE = 0.01;
/** No step moves a coordinate further than this. */
const MAX_STEP = 1;
const MAX_DAMPING = 1e6;

const dot = (a: Vector, b: Vector): number => a.reduce((sum, each, i) => sum + each * b[i]!, 0);

/** Gaussian elimination. The matrix is positive definite, so it needs no pivoting. */
function solve(matrix: readonly Vector[], right: Vector): number[] {
  const rows = matrix.map((row, index) => [...row, right[index]!]);
  rows.forEach((pivot, column) => {
    for (const row of rows) {
      if (row === pivot) continue;
      const factor = row[column]! / pivot[column]!;
      pivot.forEach((value, index) => (row[index]! -= factor * value));
    }
  });
  return rows.map((row, index) => row.at(-1)! / row[index]!);
}

/** The point near `start`, within `bounds`, with the least sum of squares: Levenberg-Marquardt. */
export function minimise(
  residualsAt: (point: Vector) => Vector,
  start: Vector,
  bounds: readonly (readonly [low: number, high: number])[],
): { point: Vector; cost: number } {
  let point = start;
  let residuals = residualsAt(point);
  let damping = 0.1;
  for (let iteration = 0; iteration < ITERATIONS && damping < MAX_DAMPING; iteration++) {
    const slopes = point.map((value, axis) =>
      residualsAt(point.with(axis, value + NUDGE)).map((each, i) => (each - residuals[i]!) / NUDGE),
    );
    // A coordinate that presses against its bound stays out of the step.
    const downhill = slopes.map((slope) => -dot(slope, residuals));
    const free = slopes.map((slope, axis) =>
      point[axis] === bounds[axis]![downhill[axis]! < 0 ? 0 : 1] ? slope.map(() => 0) : slope,
    );
    const curvature = free.map((a) => free.map((b) => dot(a, b)));
    for (; damping < MAX_DAMPING; damping *= 4) {
      const step = solve(
        curvature.map((row, axis) => row.with(axis, row[axis]! + damping)),
        free.map((slope) => -dot(slope, residuals)),
      );
      const scale = MAX_STEP / Math.max(MAX_STEP, ...step.map(Math.abs));
      const next = point.map((value, axis) => {
        const [low, high] = bounds[axis]!;
        return Math.min(Math.max(value + scale * step[axis]!, low), high);
      });
      const nextResiduals = residualsAt(next);
      if (dot(nextResiduals, nextResiduals) >= dot(residuals, residuals) * 0.9999) continue;
      [point, residuals] = [next, nextResiduals];
      damping /= 4;
      break;
    }
  }
  return { point, cost: dot(residuals, residuals) };
}
