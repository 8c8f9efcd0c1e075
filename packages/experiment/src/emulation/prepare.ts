/** Builds the modelled hardware of a live target, from a scenario or the user's own runs. */

import type { StartOptions, TargetSpec } from "@nvmeof/config";
import { keepPausesShort, promised, rehearse } from "@nvmeof/live";
import { EmulatedHardware, evidenceOf, scenarioOf, unloadedLatencyNsOf } from "@nvmeof/simulator";
import {
  type Emulation,
  fixedLivePath,
  type LivePathTimes,
  LONG_SLEEP_NS,
  microsecondsOf,
  type ModelFacts,
} from "@nvmeof/target-runtime";
import { NS_PER_US } from "@nvmeof/wire";
import type { FittedBaseline } from "../baseline/baseline.js";
import { baselineSourcesOf } from "../baseline/sources.js";
import { fitTo } from "../compare/modelled.js";
import { writtenScenario } from "../compare/settings.js";
import { withPool } from "../compare/simulation-pool.js";
import { settingsIn, simulationFor } from "./hardware.js";

const LONGEST_REHEARSED_SLEEP_US = 1000;

type Settings = Pick<StartOptions, "poll" | "onNote">;

export async function prepareEmulation(
  spec: TargetSpec,
  { poll, onNote }: Settings,
): Promise<Emulation> {
  const emulation = spec.emulation!;
  const [written, flagged] = [writtenScenario(emulation), settingsIn(emulation)];
  // Before any fit, so that a mistake is told at once.
  const unfitted = simulationFor(spec, [...written, ...flagged]);
  const fit = await fitFor(spec, onNote);
  const settings = [...written, ...(fit?.settings ?? []), ...flagged];
  if (scenarioOf(settings).events)
    onNote?.("the scenario's events are not run; nvmeof ctl model fail makes one happen");
  const model = new EmulatedHardware(fit ? simulationFor(spec, settings) : unfitted);
  const facts = factsOf(emulation.transport, model, fit);

  keepPausesShort();
  const measured = await timeLoopback(spec, facts, poll);
  const { livePathUs } = emulation;
  if (livePathUs !== undefined)
    return { model, facts, livePath: fixedLivePath(livePathUs * NS_PER_US) };
  if (!measured) {
    const problem =
      "this machine is too busy to time loopback, so hosts will see that time beyond the model's";
    onNote?.(`${problem}; start again when it is quiet, or give \`livePathUs\``);
  }
  return { model, facts, livePath: measured ?? fixedLivePath(0) };
}

/** Behind the default hardware; and if hosts will wait far longer than that, behind such a wait too. */
async function timeLoopback(
  spec: TargetSpec,
  facts: ModelFacts,
  poll: boolean | undefined,
): Promise<LivePathTimes | undefined> {
  const { read, write } = facts.unloadedUs;
  const sleepUs = Math.min(Math.max(read, write), LONGEST_REHEARSED_SLEEP_US);
  const isFar = read * NS_PER_US >= LONG_SLEEP_NS && spec.emulation!.livePathUs === undefined;
  const trials = (isFar ? [0, sleepUs] : [0]).map((delayUs): Emulation => {
    const settings = [{ key: "path.delayUs", text: String(delayUs) }];
    const model = new EmulatedHardware(simulationFor(spec, settings));
    return { model, facts, livePath: fixedLivePath(0) };
  });
  // A target with a control socket may be given its first listener later.
  const scheme = spec.listeners[0]?.endpoint.scheme ?? "tcp";
  const [busyNs, sleepyNs = 0] = await promised(rehearse(scheme, trials, poll));
  if (busyNs === undefined) return undefined;
  return { busyNs, sleepyNs: Math.max(busyNs, sleepyNs) };
}

async function fitFor(
  { emulation }: TargetSpec,
  onNote: Settings["onNote"],
): Promise<FittedBaseline | undefined> {
  const { scenario, set, baseline } = emulation!;
  const sources = baselineSourcesOf(baseline);
  if (sources.length === 0) return undefined;
  const settings = { scenario, set, onNote };
  const fit = await withPool(settings, (pool) => fitTo(sources, pool, settings));
  for (const note of fit?.reportFor([]).notes ?? []) onNote?.(note);
  return fit;
}

function factsOf(
  transport: string,
  model: EmulatedHardware,
  fit: FittedBaseline | undefined,
): ModelFacts {
  const { isCalibrated: calibrated, typicalError } = evidenceOf(transport);
  const baselineError = fit?.errorFor(transport);
  const [read = 0, write = 0] = (["read", "write"] as const).map((kind) =>
    microsecondsOf(unloadedLatencyNsOf(model, kind)),
  );
  return {
    ...{ transport, calibrated, typicalError: Math.max(typicalError, baselineError ?? 0) },
    ...(baselineError !== undefined && { baselineError }),
    unloadedUs: { read, write },
  };
}
