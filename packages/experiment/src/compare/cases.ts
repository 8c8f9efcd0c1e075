import {
  checkKeys,
  isTransport,
  refusalAt,
  TRANSPORT_NAMES,
  type TransportName,
  TRANSPORTS,
} from "@nvmeof/config";
import {
  checkSimulation,
  objectionTo,
  ScenarioMistake,
  scenarioOf,
  type ScenarioSetting,
  type Simulation,
  topologyFor,
  verifies,
  type Workload,
} from "@nvmeof/simulator";
import { didYouMean, UsageError } from "@nvmeof/wire";
import { findOption, type Job, type JobInput, type JobSet } from "@nvmeof/workload";
import { loadForComparing, MODELLED_JOBS, withOverrides } from "./jobs.js";
import type { RuledOut } from "./modelled-results.js";
import { type Candidate, checkOneCapture, type CompareSettings, type Settings } from "./options.js";
import { withPresetJobs } from "./presets.js";
import type { Point } from "./results.js";
import { fioPart, scenarioPart } from "./settings.js";
import { pointsOf } from "./sweep.js";
import { workloadOf } from "./workload.js";

/** One simulation of a comparison, which gives a row for each of its reporting groups. */
export interface Case {
  readonly candidate: Candidate;
  readonly point: Point;
  readonly jobSet: JobSet;
  readonly simulation: Simulation;
  readonly pcap?: string;
}

/** Whether all hosts reach one target through a network, and have no drives of their own. */
export const isFabric = (transport: string): boolean =>
  isTransport(transport) && TRANSPORTS[transport].isFabric;

export function candidatesOf({ transports, candidates = [], sweep }: CompareSettings): Candidate[] {
  const usual = TRANSPORT_NAMES.filter((name) => TRANSPORTS[name].isComparedByDefault);
  const names = new Set(transports ?? (candidates.length > 0 ? [] : usual));
  const all: Candidate[] = [
    ...[...names].map((name) => ({ label: name, transport: name })),
    ...candidates,
  ];
  const spelt = (key: string): string => findOption(key)?.name ?? key;
  const swept = Object.keys(sweep ?? {}).map(spelt);
  const labels = new Set<string>();
  for (const candidate of all) {
    const { label, transport, set = {} } = candidate;
    checkKeys("candidate option", candidate, ["label", "transport", "set"]);
    if (!isTransport(transport)) {
      const hint = didYouMean(transport, TRANSPORT_NAMES);
      throw new UsageError(`there is no modelled transport "${transport}"; ${hint}`);
    }
    if (labels.has(label))
      throw new UsageError(`two candidates are called ${label}; give each its own label`);
    labels.add(label);
    const clash = Object.keys(set).find((key) => swept.includes(spelt(key)));
    if (clash !== undefined)
      throw new UsageError(`${label} sets ${clash}, which is also swept; leave out one of the two`);
  }
  return all;
}

/** Whether a job may call off the phases that follow it, by `exit_what=all`. */
const mayEndRun = (job: Job): boolean =>
  job.exitScope === "all" && (job.exitAll || job.exitAllOnError);

/**
 * Why the transport cannot run on the scenario, if it cannot. What no transport could run is refused,
 * at the one of `settings` that is to blame.
 */
function checked(simulation: Simulation, settings: readonly ScenarioSetting[]): string | undefined {
  try {
    const topology = topologyFor(simulation);
    const objection = objectionTo(simulation, topology);
    if (objection === undefined) checkSimulation(simulation, topology);
    return objection;
  } catch (error) {
    throw error instanceof ScenarioMistake ? refusalAt(settings, error.keys, error.message) : error;
  }
}

/** Where `sections` picks some jobs, a group may name the others, and its hosts are then idle. */
function jobNamesOf(
  { jobs }: JobSet,
  { sections }: JobInput,
  { groups = {} }: Simulation["scenario"],
): string[] {
  const unpicked = sections?.length
    ? Object.values(groups).flatMap((group) => group.jobs ?? [])
    : [];
  return [...new Set([...jobs.map(({ name }) => name), ...unpicked])];
}

/** Notes on what a scenario says, and no case has any use for. */
function idleKeysOf(base: readonly ScenarioSetting[], cases: readonly Case[]): string[] {
  const simulations = cases.map(({ simulation }) => simulation);
  const isUsed: Readonly<Record<string, [(simulation: Simulation) => boolean, string]>> = {
    "host.count": [
      (each) =>
        !each.scenario.groups || topologyFor(each).hosts.some(({ section }) => section === "host"),
      "the groups run every job, so there are no other hosts",
    ],
    "path.hostsPerLeaf": [
      ({ scenario }) => scenario.path.spines > 0,
      "there are no leaves without path.spines",
    ],
    "path.oversubscription": [
      ({ scenario }) => scenario.path.spines > 0,
      "there are no leaves without path.spines",
    ],
  };
  return Object.entries(isUsed).flatMap(([key, [test, reason]]) =>
    base.some((setting) => setting.key === key) && !simulations.some(test)
      ? `${key} has no effect: ${reason}`
      : [],
  );
}

/** Reads and plans the jobs once for each distinct set of fio options. */
function workloadReader(
  input: JobInput,
  settings: CompareSettings,
): (options: Settings) => { jobSet: JobSet; workload: Workload } {
  const known = new Map<string, { jobSet: JobSet; workload: Workload }>();
  return (options) => {
    const key = JSON.stringify(options);
    if (!known.has(key)) {
      const jobSet = loadForComparing(withOverrides(input, options), MODELLED_JOBS, settings);
      known.set(key, { jobSet, workload: workloadOf(jobSet, settings) });
    }
    return known.get(key)!;
  };
}

/** All that a comparison will simulate, checked, in the order of its results. */
export function casesOf(
  input: JobInput,
  base: readonly ScenarioSetting[],
  settings: CompareSettings,
): { cases: Case[]; ruledOut: RuledOut[] } {
  const { seed = 1, ios, set } = settings;
  const candidates = candidatesOf(settings);
  const points = pointsOf(settings.sweep);
  const fabrics = candidates.filter(({ transport }) => isFabric(transport));
  checkOneCapture(
    settings,
    points.flatMap(() => fabrics),
  );
  const read = workloadReader(withPresetJobs(input, settings), settings);
  const cases: Case[] = [];
  const ruledOut: RuledOut[] = [];
  for (const point of points) {
    for (const candidate of candidates) {
      const { label } = candidate;
      const transport = candidate.transport as TransportName;
      const own = { ...point, ...candidate.set };
      const { jobSet, workload } = read(fioPart({ ...set, ...own }));
      const said = [...base, ...scenarioPart(own)];
      const scenario = scenarioOf(said);
      const jobNames = jobNamesOf(jobSet, input, scenario);
      const whole: Simulation = { transport, scenario, seed, ios, jobNames, ...workload };
      const reason = checked(whole, said);
      if (reason !== undefined) {
        ruledOut.push({ label, transport, point, reason });
        continue;
      }
      const pcap = isFabric(transport) ? settings.pcap : undefined;
      // Phases are simulations of their own, and run side by side, unless something joins them.
      const parts =
        verifies(whole) || pcap !== undefined || jobSet.jobs.some(mayEndRun)
          ? [whole]
          : whole.phases.map((phase) => ({ ...whole, phases: [phase] }));
      for (const simulation of parts) cases.push({ candidate, point, jobSet, simulation, pcap });
    }
  }

  for (const note of idleKeysOf(base, cases)) settings.onNote?.(note);

  // It is a mistake, and no finding, to ask by name for the impossible, or to leave no fabric.
  const isNamed = settings.transports !== undefined || settings.candidates !== undefined;
  const hasFabric = cases.some(({ candidate }) => isFabric(candidate.transport));
  const [first] = ruledOut;
  if (first && (!hasFabric || (isNamed && points.length === 1)))
    throw new UsageError(`${first.label}: ${first.reason}`);
  return { cases, ruledOut };
}
