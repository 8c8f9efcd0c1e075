/** From a target's options to the simulation that it runs. */

import { type EmulationSpec, refusalAt, type TargetSpec } from "@nvmeof/config";
import {
  checkSimulation,
  openSimulationOf,
  ScenarioMistake,
  scenarioOf,
  type ScenarioSetting,
  type Simulation,
} from "@nvmeof/simulator";
import { UsageError } from "@nvmeof/wire";
import { findOption } from "@nvmeof/workload";

/** The hosts bring their own work, so `set` has only a scenario's keys. */
export function settingsIn({ set = {} }: EmulationSpec): ScenarioSetting[] {
  return Object.entries(set).map(([key, value]) => {
    if (!findOption(key)) return { key, text: String(value) };
    throw new UsageError(`${key} is an option of a job, and a target runs none; give it to a host`);
  });
}

/** Refuses what could not run, at the one of `settings` that is to blame. */
export function simulationFor(spec: TargetSpec, settings: readonly ScenarioSetting[]): Simulation {
  const scenario = scenarioOf(settings);
  try {
    const simulation = openSimulationOf({
      ...{ transport: spec.emulation!.transport, scenario, seed: spec.seed },
      hasPlainHosts: !scenario.groups || settings.some(({ key }) => key === "host.count"),
      maxTransferBytes: spec.limits.controller.maxTransferBytes,
    });
    checkSimulation(simulation);
    return simulation;
  } catch (error) {
    throw error instanceof ScenarioMistake ? refusalAt(settings, error.keys, error.message) : error;
  }
}
