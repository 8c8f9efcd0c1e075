/** Finds the settings with which the model reproduces the user's runs. */

import {
  figuresOf,
  type Scenario,
  scenarioOf,
  type ScenarioSetting,
  type Vector,
} from "@nvmeof/simulator";
import { maxCpuFactorOf } from "./cores.js";
import { estimator } from "./estimate.js";
import { evidentSettings, isOnEthernet, withUsualRate } from "./evident.js";
import { probeCosts, type Simulate } from "./probes.js";
import { isStated, type Modelled, modelledOf, rigOf, simulationOf } from "./rig.js";
import { type BaselineRun, partsOf, runDepthOf, sumOf } from "./run.js";
import { guessesOf } from "./guesses.js";
import { Objective } from "./objective.js";
import {
  minimaOf,
  type Problem,
  promisedAt,
  refine,
  type Trial,
  trialAt,
  WORTHWHILE,
} from "./search.js";
import { unknownsOf, withRoomToSpare } from "./unknowns.js";

const MAX_MINIMA = 5;
const REFINEMENTS = 2;
// How often a refinement may simulate each run.
const SEARCH_ROUNDS = 7;
const CHECK_ROUNDS = 3;

/** A search stops once its worst error is within this. */
const GOOD_ENOUGH = 0.025;
/** With a worst error beyond this, it is tried again from another start. */
const ACCEPTABLE = 0.07;
/** And beyond this, the fit is reported as it is, with no more refining. */
const HOPELESS = 0.25;
/** A simulation that is this close to its estimate is a good place to refine from. */
const NEAR = 0.35;

// A search's simulations are short, but they must turn over the queue, and see some of each part.
const SEARCH = { ios: 3000, bytes: 2 ** 27, turns: 12, rarestIos: 200, maxIos: 40_000 };

const STANDARD_MTU = 1500;

/** In a deeper queue the tail is the queue's, and says little of the drive's own spread. */
const SHALLOW = 2;
/** The 99th percentile of a normal distribution, in standard deviations. */
const Z_99 = 2.33;

export interface Fit {
  readonly settings: readonly ScenarioSetting[];
  /** Each run, as the model gives it with those settings. */
  readonly modelled: readonly Modelled[];
  readonly worst: Trial["worst"];
}

function searchIosOf(run: BaselineRun): number {
  const parts = partsOf(run);
  const bySize = SEARCH.bytes / Math.max(...parts.map(({ ioBytes }) => ioBytes));
  const rarest = Math.min(...parts.map(({ iops }) => iops)) / sumOf(parts, ({ iops }) => iops);
  const byParts = Math.min(SEARCH.rarestIos / rarest, SEARCH.maxIos);
  return Math.ceil(Math.max(Math.min(SEARCH.ios, bySize), SEARCH.turns * runDepthOf(run), byParts));
}

/** The spread of a log-normal time whose p99 stands to its mean as those of the shallow runs do. */
function spreadOf(runs: readonly BaselineRun[]): number | undefined {
  const ratios = runs
    .filter((run) => runDepthOf(run) <= SHALLOW * run.drives)
    .flatMap(partsOf)
    .flatMap(({ meanNs, p99Ns }) => (meanNs && p99Ns ? Math.log(Math.max(p99Ns / meanNs, 1)) : []));
  if (ratios.length === 0) return undefined;
  const sigma =
    Z_99 - Math.sqrt(Math.max(Z_99 ** 2 - (2 * sumOf(ratios, Number)) / ratios.length, 0));
  return Number(Math.min(Math.max(Math.sqrt(Math.expm1(sigma ** 2)), 0.01), 1).toPrecision(2));
}

/**
 * Tries the estimate's best points until one is near, and refines the nearest; then the next nearest.
 * Undefined if none promises a worst error below `toBeat`.
 */
async function search(
  problem: Problem,
  guesses: readonly Vector[],
  toBeat = Infinity,
): Promise<Trial | undefined> {
  let minima = minimaOf(problem, guesses).slice(0, MAX_MINIMA);
  const trials: Trial[] = [];
  let best: Trial | undefined;
  for (let turn = 0; turn < REFINEMENTS && !(best && best.worst <= ACCEPTABLE); turn++) {
    const wanted = WORTHWHILE * (best?.worst ?? toBeat);
    minima = minima.filter(({ point }) => promisedAt(problem, point) < wanted);
    const isNear = ({ point, worst }: Trial): boolean => worst < promisedAt(problem, point) + NEAR;
    while (minima.length > 0 && !trials.some(isNear))
      trials.push(await trialAt(problem, minima.shift()!.point));
    const nearest = trials.sort((a, b) => a.cost - b.cost).shift();
    if (!nearest) break;
    const refined = await refine(problem, nearest, SEARCH_ROUNDS, GOOD_ENOUGH);
    if (!best || refined.worst < best.worst) best = refined;
  }
  return best;
}

async function fitWith(
  runs: readonly BaselineRun[],
  base: readonly ScenarioSetting[],
  evident: readonly ScenarioSetting[],
  simulate: Simulate,
): Promise<Fit> {
  const known = [...base, ...evident];
  const scenario = scenarioOf(known);
  const costs = await probeCosts(runs, known, simulate);
  const estimators = runs.map((run, i) => estimator(run, scenarioOf(rigOf(run, known)), costs[i]!));

  const maxCpuFactor = Math.min(...runs.map((run, i) => maxCpuFactorOf(run, costs[i]!, known)));
  const unknowns = unknownsOf(runs, base, evident, maxCpuFactor);
  const driveKeys = unknowns.flatMap(({ key }) =>
    key.startsWith("ssd.") ? [[key, key.slice("ssd.".length)] as const] : [],
  );
  // One object serves every estimate, of which there are tens of thousands.
  const ssd: Record<string, unknown> = { ...scenario.ssd };

  const settingsAt = (objective: Objective, point: Vector): ScenarioSetting[] =>
    withUsualRate([...evident, ...objective.settingsAt(point)], base);
  const problemOf = (
    objective: Objective,
    more: readonly ScenarioSetting[],
    iosOf?: (run: BaselineRun) => number,
  ): Problem => ({
    objective,
    estimate(point) {
      const values = objective.valuesAt(point);
      for (const [key, name] of driveKeys) ssd[name] = values[key];
      const drive = figuresOf(ssd as Scenario["ssd"]);
      return estimators.map((estimate) => estimate(drive, values));
    },
    async simulate(point) {
      const tried = [...base, ...settingsAt(objective, point), ...more];
      const simulations = runs.map((run) => simulationOf(run, rigOf(run, tried), iosOf?.(run)));
      return (await simulate(simulations)).map(modelledOf);
    },
  });

  const searchWith = (objective: Objective, toBeat?: number): Promise<Trial | undefined> => {
    const guesses = guessesOf(unknowns, runs, scenario.ethernet.gbps).map((each) =>
      objective.pointOf(each),
    );
    return search(problemOf(objective, [], searchIosOf), guesses, toBeat);
  };
  let objective = new Objective(runs, unknowns);
  let best = (await searchWith(objective))!;
  if (best.worst > ACCEPTABLE) {
    const roomy = new Objective(runs, withRoomToSpare(unknowns, runs));
    const second = await searchWith(roomy, best.worst);
    if (second && second.worst < best.worst) [objective, best] = [roomy, second];
  }
  const check = async (problem: Problem, enough: number): Promise<Trial> =>
    refine(problem, await trialAt(problem, best.point), CHECK_ROUNDS, enough);

  // The percentiles come after the means, and are followed only where that leaves the means as good.
  const spread = spreadOf(runs);
  let tails: ScenarioSetting[] = [];
  if (spread !== undefined && best.worst <= ACCEPTABLE) {
    const wanted = [{ key: "ssd.spread", text: String(spread) }];
    const enough = Math.max(best.worst, GOOD_ENOUGH);
    const tried = await check(problemOf(objective, wanted, searchIosOf), enough);
    if (tried.worst <= enough) [best, tails] = [tried, wanted];
  }

  // What is reported is simulated until it settles, as a comparison's own results are.
  const enough = best.worst > HOPELESS ? Infinity : best.worst + GOOD_ENOUGH;
  const { point, modelled, worst } = await check(problemOf(objective, tails), enough);
  return { settings: [...settingsAt(objective, point), ...tails], modelled, worst };
}

export async function fitBaseline(
  runs: readonly BaselineRun[],
  base: readonly ScenarioSetting[],
  simulate: Simulate,
): Promise<Fit> {
  const evident = evidentSettings(runs, base);
  const fit = await fitWith(runs, base, evident, simulate);
  // Small frames make large I/Os dearer than small ones, which no factor can stand in for.
  const sizes = new Set(
    runs
      .filter(isOnEthernet)
      .flatMap(partsOf)
      .map(({ ioBytes }) => ioBytes),
  );
  if (fit.worst <= ACCEPTABLE || sizes.size < 2 || isStated(base, "ethernet.mtu")) return fit;
  const small = { key: "ethernet.mtu", text: String(STANDARD_MTU) };
  const other = await fitWith(runs, base, [...evident, small], simulate);
  return other.worst < WORTHWHILE * fit.worst ? other : fit;
}
