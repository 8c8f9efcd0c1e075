import { type FioOptions, jobInputOf } from "@nvmeof/host-runtime";
import {
  type BaselineRun,
  checkSimulation,
  fitBaseline,
  gapsIn,
  type GroupOutcome,
  iopsOf,
  type Observation,
  type Observed,
  depthOf,
  scenarioOf,
  topologyFor,
  type ScenarioSetting,
  type Simulation,
  type Stream,
} from "@nvmeof/simulator";
import { NS_PER_US, NvmeofError, UsageError } from "@nvmeof/wire";
import { Direction } from "@nvmeof/workload";
import { type Case, isFabric } from "./cases.js";
import { readFioRuns } from "./fio-runs.js";
import { loadForComparing } from "./jobs.js";
import type { BaselineReport, Reproduced } from "./baseline-report.js";
import type { CompareSettings } from "./options.js";
import { rounded, throughputOf } from "./results.js";
import { flattened } from "./settings.js";
import type { SimulationPool } from "./simulation-pool.js";
import { groupsIn, workloadOf } from "./workload.js";

const MAX_RUNS = 256;

function jobOf(stream: Stream): FioOptions {
  const { isRandom, numjobs, iodepth, isPaced, read, write } = stream;
  const rateOf = (observed?: Observed): number => Math.ceil((observed?.iops ?? 0) / numjobs);
  return {
    rw: `${isRandom ? "rand" : ""}${read && write ? "rw" : read ? "read" : "write"}`,
    rwmixread: Math.min(Math.max(Math.round((100 * (read?.iops ?? 0)) / iopsOf(stream)), 1), 99),
    bs: `${(read ?? write)!.ioBytes},${(write ?? read)!.ioBytes}`,
    ...{ numjobs, iodepth, size: "1g", offset_increment: "1g", time_based: true, runtime: "1h" },
    ...(isPaced && { rate_iops: `${rateOf(read)},${rateOf(write)}` }),
  };
}

/** A run on one host with one drive of its own. */
function simulationOf(run: BaselineRun, settings: readonly ScenarioSetting[]): Simulation {
  const own = { "host.count": "1", "ssd.count": "1", "host.stack": run.stack };
  const scenario = scenarioOf([
    ...settings.filter(({ key }) => /^(host|ssd)\./.test(key)),
    ...Object.entries(own).map(([key, text]) => ({ key, text })),
  ]);
  const jobSet = loadForComparing(jobInputOf({ jobs: run.streams.map(jobOf) }), []);
  const simulation: Simulation = { transport: "pcie", scenario, seed: 1, ...workloadOf(jobSet) };
  checkSimulation(simulation);
  return simulation;
}

function observationOf({ directions, cpuNs, ios }: GroupOutcome): Observation {
  const [read, write] = [Direction.read, Direction.write].map((direction) => {
    const { iops, bytesPerSecond, latencyUs } = throughputOf([directions[direction]]);
    const [meanNs, p99Ns] = [latencyUs.mean * NS_PER_US, latencyUs.p99 * NS_PER_US];
    return { iops, ioBytes: bytesPerSecond / iops, meanNs, p99Ns };
  });
  return { read, write, cpuNs: cpuNs.host / ios };
}

function reproduced(measured: number, modelled: number): Reproduced {
  const error = rounded(modelled / measured - 1) || 0;
  return { measured: rounded(measured), modelled: rounded(modelled), error };
}

function rowsOf(run: BaselineRun, model: Observation): BaselineReport["runs"] {
  const inUs = (key: string, measuredNs?: number, modelledNs = 0): object =>
    measuredNs ? { [key]: reproduced(measuredNs / NS_PER_US, modelledNs / NS_PER_US) } : {};
  return (["read", "write"] as const).flatMap((direction) => {
    const [measured, modelled] = [run[direction], model[direction]!];
    if (!measured) return [];
    return {
      job: run.name,
      direction,
      iops: reproduced(measured.iops, modelled.iops),
      ...inUs("meanUs", measured.meanNs, modelled.meanNs),
      ...inUs("p99Us", measured.p99Ns, modelled.p99Ns),
      ...inUs("cpuUsPerIo", run.cpuNs, model.cpuNs),
    };
  });
}

/** How many copies of a phase's load there are for each drive, by the I/Os that can be in flight. */
function copiesPerDrive(simulation: Simulation, { clones }: Simulation["phases"][number]): number {
  const { ssd, target } = simulation.scenario;
  if (!isFabric(simulation.transport)) return 1 / ssd.count;
  const running = topologyFor(simulation).hosts.flatMap(({ jobs }) =>
    clones.filter(({ job }) => jobs.has(job.name)),
  );
  return depthOf(running) / depthOf(clones) / (ssd.count * target.count);
}

/** By job, what the cases ask of a drive that the runs do not cover. */
function outsideOf(runs: readonly BaselineRun[], cases: readonly Case[]): string[] {
  const gaps = cases.flatMap(({ simulation }) =>
    simulation.phases.flatMap((phase) => {
      const groups = groupsIn(phase);
      const name = groups.map(([first]) => first!.name).join(" + ");
      return gapsIn(runs, groups.flat(), copiesPerDrive(simulation, phase)).map(
        (gap) => `${name}: ${gap}`,
      );
    }),
  );
  return [...new Set(gaps)];
}

/** The fitted figures stand in front of any profile, so another profile would change nothing. */
function checkOneDrive(base: readonly ScenarioSetting[], settings: CompareSettings): void {
  const varied = [settings.sweep, ...(settings.candidates ?? []).map(({ set }) => set)];
  if (varied.some((keys) => keys && "ssd.profile" in keys))
    throw new UsageError("`baseline` decides the drive, so ssd.profile cannot vary; leave one out");
  if (scenarioOf(base).ssd.profile === "none")
    throw new UsageError(
      "`baseline` needs a drive to fit, but ssd.profile is none; set it to flash",
    );
}

export interface FittedBaseline {
  readonly settings: readonly ScenarioSetting[];
  reportFor(cases: readonly Case[]): BaselineReport;
}

/** Fits the drive, and the host's CPU cost, to fio's runs. Undefined if it was interrupted. */
export async function fitToBaseline(
  pool: SimulationPool,
  base: readonly ScenarioSetting[],
  settings: CompareSettings,
): Promise<FittedBaseline | undefined> {
  checkOneDrive(base, settings);
  const runs = settings.baseline!.flatMap((path) => readFioRuns(path, settings.onNote));
  if (runs.length > MAX_RUNS)
    throw new UsageError(`the baseline has ${runs.length} runs, and the limit is ${MAX_RUNS}`);

  const fitting = fitBaseline(runs, base);
  let step = fitting.next();
  while (!step.done) {
    const tried = [...base, ...step.value];
    const observations = await pool.map(
      runs,
      () => "fitting the baseline",
      async (run) => {
        const reply = await pool.simulate({ simulation: simulationOf(run, tried) });
        if ("code" in reply) throw new NvmeofError(reply.code, `${run.name}: ${reply.message}`);
        return observationOf(reply.groups[0]!);
      },
    );
    if (settings.signal?.aborted) return undefined;
    step = fitting.next(observations as Observation[]);
  }

  const fit = step.value;
  const values = flattened(scenarioOf(fit.settings));
  const fitted = Object.fromEntries(fit.settings.map(({ key }) => [key, values[key]!]));
  const rows = runs.flatMap((run, index) => rowsOf(run, fit.modelled[index]!));
  const errors = rows.flatMap(({ iops, meanUs }) => [iops.error, meanUs?.error ?? 0]);
  const worstError = Math.max(...errors.map(Math.abs));
  return {
    settings: fit.settings,
    reportFor: (cases) => ({ fitted, runs: rows, worstError, outside: outsideOf(runs, cases) }),
  };
}
