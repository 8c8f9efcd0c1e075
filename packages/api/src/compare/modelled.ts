import { MAX_FILE_BYTES, readSettings } from "@nvmeof/config";
import { createCaptureFile, readFileBounded } from "@nvmeof/live";
import {
  BLOCK_BYTES,
  checkSimulation,
  DEFAULT_TRANSPORTS,
  MODELLED_TRANSPORTS,
  scenarioOf,
  type ScenarioSetting,
  type Simulation,
  verifies,
} from "@nvmeof/simulator";
import { UsageError } from "@nvmeof/wire";
import { findOption, type JobInput, planRun } from "@nvmeof/workload";
import { checkKeys, checkWhole, didYouMean } from "../checks.js";
import { optionTextsOf } from "../run/options.js";
import { checkChoices, driveFor } from "../run/placement.js";
import { loadForComparing, MODELLED_JOBS } from "./jobs.js";
import { type ModelledComparison, modelledRowOf } from "./modelled-results.js";
import { type Candidate, checkOneCapture, type CompareSettings, type Settings } from "./options.js";
import { runSimulations, type SimulationTask } from "./simulation-pool.js";

const MAX_IOS = 1e9;

export async function compareModelled(
  input: JobInput,
  settings: CompareSettings,
): Promise<ModelledComparison> {
  const { seed = 1, ios, pcap, set = {}, onNote } = settings;
  checkWhole("seed", seed, 0, Number.MAX_SAFE_INTEGER);
  if (ios !== undefined) checkWhole("ios", ios, 1, MAX_IOS);
  const candidates = candidatesOf(settings);
  const sendsFrames = ({ transport }: Candidate): boolean =>
    MODELLED_TRANSPORTS.get(transport)!.sendsFrames;
  checkOneCapture(settings, candidates.filter(sendsFrames));
  const base = [...writtenScenario(settings), ...scenarioPart({ ...hostFlags(settings), ...set })];
  const scenario = scenarioOf(base);

  const tasks = candidates.flatMap((candidate): SimulationTask[] => {
    const own = candidate.set ?? {};
    const overrides = [...(input.overrides ?? []), ...optionTextsOf(fioPart({ ...set, ...own }))];
    const whole: Simulation = {
      transport: candidate.transport,
      scenario: scenarioOf([...base, ...scenarioPart(own)]),
      seed,
      ios,
      ...workloadOf({ ...input, overrides }, settings),
    };
    checkSimulation(whole);
    const capture = sendsFrames(candidate) ? pcap : undefined;
    // Phases are simulations of their own, and run side by side, unless data or a capture joins them.
    if (verifies(whole) || capture !== undefined)
      return [{ candidate, simulation: whole, pcap: capture }];
    return whole.phases.map((phase) => ({ candidate, simulation: { ...whole, phases: [phase] } }));
  });

  if (pcap !== undefined) createCaptureFile(pcap);
  const outcomes = await runSimulations(tasks, settings);
  const results = tasks.flatMap(({ candidate }, index) =>
    (outcomes[index] ?? []).map((outcome) => {
      for (const failure of outcome.failures) onNote?.(`${candidate.label}: ${failure}`);
      return modelledRowOf(candidate, outcome);
    }),
  );
  return { schema: 1, mode: "modelled", seed, scenario, results };
}

function candidatesOf({ transports, candidates = [] }: CompareSettings): Candidate[] {
  const names = new Set(transports ?? (candidates.length > 0 ? [] : DEFAULT_TRANSPORTS));
  const all = [...[...names].map((name) => ({ label: name, transport: name })), ...candidates];
  const labels = new Set<string>();
  for (const candidate of all) {
    const { label, transport } = candidate;
    checkKeys("candidate option", candidate, ["label", "transport", "set"]);
    if (!MODELLED_TRANSPORTS.has(transport)) {
      const hint = didYouMean(transport, [...MODELLED_TRANSPORTS.keys()]);
      throw new UsageError(`there is no modelled transport "${transport}"; ${hint}`);
    }
    if (labels.has(label))
      throw new UsageError(`two candidates are called ${label}; give each its own label`);
    labels.add(label);
  }
  return all;
}

function writtenScenario({ scenario = {} }: CompareSettings): ScenarioSetting[] {
  if (typeof scenario !== "string") {
    return Object.entries(scenario).flatMap(([section, values]) =>
      Object.entries(values).map(([name, value]) => ({
        key: `${section}.${name}`,
        text: String(value),
      })),
    );
  }
  let bytes;
  try {
    bytes = readFileBounded(scenario, MAX_FILE_BYTES);
  } catch (error) {
    throw new UsageError(
      `cannot read the scenario ${scenario}: ${(error as Error).message}`,
      "bad-file",
    );
  }
  return readSettings(scenario, bytes);
}

/** The host's flags that mean something in the model are scenario keys by another name. */
function hostFlags({ nrIoQueues, queueSize, hdrDigest, dataDigest }: CompareSettings): Settings {
  const flags = {
    "host.ioQueues": nrIoQueues,
    "host.queueSize": queueSize,
    "tcp.hdrDigest": hdrDigest,
    "tcp.dataDigest": dataDigest,
  };
  return Object.fromEntries(
    Object.entries(flags).filter(([, value]) => value !== undefined),
  ) as Settings;
}

/** A key with no dot is taken for one of fio's, unless only a scenario has such a name. */
function isFioKey(key: string): boolean {
  return !key.includes(".") && (findOption(key) !== undefined || !isScenarioName(key));
}

function scenarioPart(settings: Settings): ScenarioSetting[] {
  return Object.entries(settings).flatMap(([key, value]) =>
    isFioKey(key) ? [] : [{ key, text: String(value) }],
  );
}

function fioPart(settings: Settings): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => isFioKey(key)));
}

function isScenarioName(name: string): boolean {
  return Object.values(scenarioOf([])).some((section) => Object.hasOwn(section, name));
}

function workloadOf(
  input: JobInput,
  settings: CompareSettings,
): Pick<Simulation, "phases" | "namespaces"> {
  const jobSet = loadForComparing(input, MODELLED_JOBS, settings.onNote);
  checkChoices(jobSet.jobs, settings);
  const { namespaces, nsids } = driveFor(jobSet.jobs, settings);
  const sizes = new Map(namespaces.map(({ nsid, size }) => [nsid, size]));
  const plan = planRun(jobSet, (job) => ({
    sizeBytes: sizes.get(nsids.get(job)!)!,
    blockBytes: BLOCK_BYTES,
  }));
  return {
    phases: plan.phases.map((clones) => ({
      clones,
      nsids: clones.map(({ job }) => nsids.get(job)!),
    })),
    namespaces: namespaces.map(({ nsid, size }) => ({ nsid, sizeBytes: size })),
  };
}
