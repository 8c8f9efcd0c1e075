import {
  checkKeys,
  isTransport,
  TRANSPORT_NAMES,
  type TransportName,
  TRANSPORTS,
} from "@nvmeof/config";
import {
  checkSimulation,
  MODELLED_TRANSPORTS,
  scenarioOf,
  type ScenarioSetting,
  type Simulation,
  verifies,
  type Workload,
} from "@nvmeof/simulator";
import { didYouMean, UsageError } from "@nvmeof/wire";
import { findOption, type Job, type JobInput, type JobSet } from "@nvmeof/workload";
import { loadForComparing, MODELLED_JOBS, withOverrides } from "./jobs.js";
import type { RuledOut } from "./modelled-results.js";
import { type Candidate, checkOneCapture, type CompareSettings, type Settings } from "./options.js";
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

/** Why the transport cannot run on the scenario, if it cannot. */
function objectionTo({ transport, scenario }: Simulation): string | undefined {
  try {
    MODELLED_TRANSPORTS[transport].check?.(scenario);
    return undefined;
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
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
  const read = workloadReader(input, settings);
  const cases: Case[] = [];
  const ruledOut: RuledOut[] = [];
  for (const point of points) {
    for (const candidate of candidates) {
      const { label } = candidate;
      const transport = candidate.transport as TransportName;
      const own = { ...point, ...candidate.set };
      const { jobSet, workload } = read(fioPart({ ...set, ...own }));
      const scenario = scenarioOf([...base, ...scenarioPart(own)]);
      const whole: Simulation = { transport, scenario, seed, ios, ...workload };
      const reason = objectionTo(whole);
      if (reason !== undefined) {
        ruledOut.push({ label, transport, point, reason });
        continue;
      }
      checkSimulation(whole);
      const pcap = isFabric(transport) ? settings.pcap : undefined;
      // Phases are simulations of their own, and run side by side, unless something joins them.
      const parts =
        verifies(whole) || pcap !== undefined || jobSet.jobs.some(mayEndRun)
          ? [whole]
          : whole.phases.map((phase) => ({ ...whole, phases: [phase] }));
      for (const simulation of parts) cases.push({ candidate, point, jobSet, simulation, pcap });
    }
  }

  // It is a mistake, and no finding, to ask by name for the impossible, or to leave no fabric.
  const isNamed = settings.transports !== undefined || settings.candidates !== undefined;
  const hasFabric = cases.some(({ candidate }) => isFabric(candidate.transport));
  const [first] = ruledOut;
  if (first && (!hasFabric || (isNamed && points.length === 1)))
    throw new UsageError(`${first.label}: ${first.reason}`);
  return { cases, ruledOut };
}
