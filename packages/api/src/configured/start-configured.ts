import { serveControl } from "@nvmeof/live";
import { UsageError } from "@nvmeof/wire";
import { checkKeys } from "../checks.js";
import { startTarget, type Surroundings } from "../target/start-target.js";
import { OPTION_NAMES } from "../target/target-spec.js";
import type { Target } from "../target/target.js";
import { controlMethodsOf } from "./control-methods.js";
import type { FileOptions, StartOptions } from "./options.js";

const OWN_NAMES = ["config", "openDevices", "bindAddresses", "control", "onNote"];

/** Resolves once every listener accepts. */
export async function startConfiguredTarget(given: StartOptions = {}): Promise<Target> {
  checkKeys("target option", given, [...OPTION_NAMES, ...OWN_NAMES]);
  const { control, missedGuard, ...options } = await optionsOf(given);
  if (control === undefined) return startTarget(options, { missedGuard });
  return startTarget(options, {
    missedGuard,
    async lastStep(target, log) {
      const server = await serveControl(control, controlMethodsOf(target), log);
      return () => server.close();
    },
  });
}

async function optionsOf(
  given: StartOptions,
): Promise<FileOptions & Pick<Surroundings, "missedGuard">> {
  const { config, openDevices = false, bindAddresses = false, onNote, ...beside } = given;
  if (config === undefined) {
    if (!openDevices && !bindAddresses) return beside;
    throw new UsageError("opening devices and binding addresses are for an nvmetcli or SPDK file");
  }
  const { readConfiguration } = await import("./read-configuration.js");
  const { options, missedGuard, notes } = readConfiguration(
    config,
    { openDevices, bindAddresses },
    beside,
  );
  for (const note of notes) onNote?.(note);
  return { ...options, missedGuard };
}
