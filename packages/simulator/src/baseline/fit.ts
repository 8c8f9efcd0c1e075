import { Random } from "@nvmeof/wire";
import { figuresOf } from "../hardware/drive-figures.js";
import { profilesWith } from "../profiles.js";
import { type Scenario, scenarioOf, type ScenarioSetting } from "../scenario.js";
import { estimate } from "./estimate.js";
import { minimise, type Vector } from "./minimise.js";
import { type BaselineRun, runDepthOf, DIRECTIONS, type Observation, sumOf } from "./run.js";
import { faceValuesOf, type Unknown, unknownsOf, withRoomToSpare } from "./unknowns.js";

const MAX_ROUNDS = 10;
/** The fit stops early once no IOPS or mean latency is further out than this. */
const GOOD_ENOUGH = 0.03;
/** A fit that ends further out than this is tried again, from a drive with room to spare. */
const ACCEPTABLE = 0.07;
/** A search gives up after this many rounds in a row that did no better. */
const PATIENCE = 3;
const RESTARTS = 11;

// What an error counts for, beside the same error in IOPS or in mean latency.
const TAIL_WEIGHT = 0.15;
const CPU_WEIGHT = 0.05;
const PRIOR_WEIGHT = 0.006;

/** What a PCIe lane of each generation carries, with room to spare. */
const LANE_MBPS = [180, 360, 720, 1450, 2900, 5600];

export interface Fit {
  readonly settings: readonly ScenarioSetting[];
  /** Each run, as the model gives it with those settings. */
  readonly modelled: readonly Observation[];
}

interface Attempt extends Fit {
  /** The furthest that any IOPS or mean latency is out, as the logarithm of their ratio. */
  readonly worst: number;
}

type Search<Result> = Generator<readonly ScenarioSetting[], Result, readonly Observation[]>;

/** One figure of one run, which the model should reproduce. */
interface Target {
  readonly run: number;
  readonly weight: number;
  readonly of: (observation: Observation) => number | undefined;
}

function targetsOf(runs: readonly BaselineRun[]): Target[] {
  return runs.flatMap((measured, run) =>
    [
      ...DIRECTIONS.flatMap((direction): Target[] => [
        { run, weight: 1, of: (each) => each[direction]?.iops },
        { run, weight: 1, of: (each) => each[direction]?.meanNs },
        // In a deep queue the tail is the queue's, and says little of the drive's own spread.
        { run, weight: TAIL_WEIGHT / runDepthOf(measured), of: (each) => each[direction]?.p99Ns },
      ]),
      { run, weight: CPU_WEIGHT, of: (each: Observation) => each.cpuNs },
    ].filter(({ of }) => of(measured)),
  );
}

/** The stack that most runs used, and a slot wide enough for the fastest of them. */
function evidentSettings(runs: readonly BaselineRun[], { ssd }: Scenario): ScenarioSetting[] {
  const usesOf = (stack: string): number => runs.filter((run) => run.stack === stack).length;
  const [stack] = runs.map((run) => run.stack).sort((a, b) => usesOf(b) - usesOf(a));
  const megabytes = runs.flatMap(({ read, write }) =>
    [read, write].map((each) => (each ? (each.iops * each.ioBytes) / 1e6 : 0)),
  );
  let { pcieGen, pcieLanes } = ssd;
  const isNarrow = (): boolean => LANE_MBPS[pcieGen - 1]! * pcieLanes < Math.max(...megabytes);
  while (isNarrow() && pcieGen < LANE_MBPS.length) pcieGen++;
  while (isNarrow() && pcieLanes < 16) pcieLanes++;
  const settings = { "host.stack": stack!, "ssd.pcieGen": pcieGen, "ssd.pcieLanes": pcieLanes };
  return Object.entries(settings).map(([key, value]) => ({ key, text: String(value) }));
}

const coordinateOf = ({ floor }: Unknown, value: number): number => Math.log(value + floor);

function settingOf(unknown: Unknown, coordinate: number): ScenarioSetting {
  const { key, floor, min, max } = unknown;
  const value = Math.exp(coordinate) - floor;
  const rounded = key === "ssd.units" ? Math.round(value) : Number(value.toPrecision(4));
  return { key, text: String(value < floor / 100 ? 0 : Math.min(Math.max(rounded, min), max)) };
}

/**
 * A simulation is too slow to search with, so each round searches an estimate, scaled by how far
 * the estimate was from the last simulation. The best round, as simulated, is the result.
 */
function* search(
  runs: readonly BaselineRun[],
  scenario: Scenario,
  unknowns: readonly Unknown[],
): Search<Attempt> {
  const { stacks } = profilesWith();
  const evident = evidentSettings(runs, scenario);
  const priors = unknowns.map((each) => coordinateOf(each, each.prior));
  const plain = faceValuesOf(unknowns, runs).map((value, i) => coordinateOf(unknowns[i]!, value));
  const bounds = unknowns.map(
    (each) => [coordinateOf(each, each.min), coordinateOf(each, each.max)] as const,
  );
  const targets = targetsOf(runs);
  const logsOf = (observations: readonly Observation[]): number[] =>
    targets.map(({ run, of }) => Math.log(of(observations[run]!) ?? 0));
  const measured = logsOf(runs);

  const estimateAt = (point: Vector): number[] => {
    const values = unknowns.map(({ key, floor }, axis): [string, number] => [
      key.split(".")[1]!,
      Math.exp(point[axis]!) - floor,
    ]);
    const { cpuFactor, ...ssd } = Object.fromEntries(values);
    const drive = figuresOf({ ...scenario.ssd, ...ssd });
    const sketch = { drive, cpuFactor: cpuFactor!, cores: scenario.host.cores, stacks };
    return logsOf(runs.map((run) => estimate(run, sketch)));
  };
  const residualsOf = (logs: Vector, point: Vector): number[] => [
    ...targets.map(({ weight }, index) => weight * (logs[index]! - measured[index]!)),
    ...unknowns.map(({ stiffness }, i) => PRIOR_WEIGHT * stiffness * (point[i]! - priors[i]!)),
  ];

  const random = new Random(1, 0);
  let corrections = targets.map(() => 0);
  let best: (Attempt & { point: Vector; cost: number; round: number }) | undefined;
  for (let round = 0; round < MAX_ROUNDS && round <= (best?.round ?? 0) + PATIENCE; round++) {
    const from = best?.point ?? priors;
    const nearby = Array.from({ length: RESTARTS }, () =>
      from.map((value) => value + 4 * (random.fraction() - 0.5)),
    );
    const starts = [from, plain, ...nearby].map((start) =>
      start.map((value, axis) => Math.min(Math.max(value, bounds[axis]![0]), bounds[axis]![1])),
    );
    const corrected = (point: Vector): Vector =>
      residualsOf(
        estimateAt(point).map((value, index) => value + corrections[index]!),
        point,
      );
    // The corrections hold only near where they were taken, so the last rounds stay there.
    const { point } = starts
      .slice(0, round < 2 ? starts.length : 1)
      .map((start) => minimise(corrected, start, bounds))
      .reduce((a, b) => (b.cost < a.cost ? b : a));

    const settings = [...evident, ...unknowns.map((each, axis) => settingOf(each, point[axis]!))];
    const modelled = yield settings;
    // A direction that the simulation starved is taken as far out, and not as infinitely so.
    const logs = logsOf(modelled).map((value, index) => Math.max(value, measured[index]! - 10));
    const cost = sumOf(residualsOf(logs, point), (each) => each ** 2);
    const isBetter = !best || cost < best.cost;
    const worst = Math.max(
      ...targets.map(({ weight }, i) => (weight < 1 ? 0 : Math.abs(logs[i]! - measured[i]!))),
    );
    if (isBetter) best = { settings, modelled, worst, point, cost, round };
    if (isBetter && round > 0 && worst < GOOD_ENOUGH) break;
    corrections = estimateAt(point).map((value, index) => {
      const correction = logs[index]! - value;
      return isBetter ? correction : (correction + corrections[index]!) / 2;
    });
  }
  return best!;
}

/**
 * Finds the settings with which the local drive reproduces `runs`. It yields settings to try, and
 * is handed a simulation of each run with them.
 */
export function* fitBaseline(
  runs: readonly BaselineRun[],
  base: readonly ScenarioSetting[],
): Search<Fit> {
  const scenario = scenarioOf(base);
  const unknowns = unknownsOf(runs, figuresOf(scenario.ssd));
  const first = yield* search(runs, scenario, unknowns);
  if (first.worst <= ACCEPTABLE) return first;
  const second = yield* search(runs, scenario, withRoomToSpare(unknowns, runs));
  return second.worst < first.worst ? second : first;
}
