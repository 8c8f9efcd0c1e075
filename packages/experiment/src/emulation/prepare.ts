/** Builds the modelled hardware of a live target, from a scenario or the user's own runs. */

import type { StartOptions, TargetSpec } from "@nvmeof/config";
import { promised, rehearse } from "@nvmeof/live";
import {
  EmulatedHardware,
  evidenceOf,
  scenarioOf,
  type ScenarioSetting,
  unloadedLatencyNsOf,
} from "@nvmeof/simulator";
import { type Emulation, microsecondsOf, type ModelFacts } from "@nvmeof/target-runtime";
import { NS_PER_US } from "@nvmeof/wire";
import type { FittedBaseline } from "../baseline/baseline.js";
import { baselineSourcesOf } from "../baseline/sources.js";
import { fitTo } from "../compare/modelled.js";
import { writtenScenario } from "../compare/settings.js";
import { withPool } from "../compare/simulation-pool.js";
import { settingsIn, simulationFor } from "./hardware.js";

const LONGEST_REHEARSED_DELAY_US = 1000;

type Settings = Pick<StartOptions, "poll" | "onNote">;

export async function prepareEmulation(
  spec: TargetSpec,
  { poll, onNote }: Settings,
): Promise<Emulation> {
  const emulation = spec.emulation!;
  const [written, flagged] = [writtenScenario(emulation), settingsIn(emulation)];
  const hardwareOf = (settings: readonly ScenarioSetting[]): EmulatedHardware =>
    new EmulatedHardware(simulationFor(spec, settings));
  // Before any fit, so that a mistake is told at once.
  simulationFor(spec, [...written, ...flagged]);
  const fit = await fitFor(spec, onNote);
  const settings = [...written, ...(fit?.settings ?? []), ...flagged];
  if (scenarioOf(settings).events)
    onNote?.("the scenario's events are not run; nvmeof ctl model fail makes one happen");
  const model = hardwareOf(settings);
  const facts = factsOf(emulation.transport, model, fit);

  // A host takes longer to wake from a longer wait, so it is timed behind one like its own.
  const delayUs = Math.min(facts.unloadedUs.write, LONGEST_REHEARSED_DELAY_US);
  const trialModel = hardwareOf([{ key: "path.delayUs", text: String(delayUs) }]);
  const trial = { model: trialModel, facts, livePathNs: 0 };
  const { scheme } = spec.listeners[0]!.endpoint;
  const loopbackNs = await promised(rehearse(scheme, trial, poll));
  const { livePathUs } = emulation;
  return {
    model,
    facts,
    livePathNs: livePathUs === undefined ? loopbackNs : livePathUs * NS_PER_US,
  };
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
