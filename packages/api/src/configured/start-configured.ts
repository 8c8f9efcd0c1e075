import { serveControl } from "@nvmeof/live";
import { silentLog, UsageError } from "@nvmeof/wire";
import { checkKeys } from "../checks.js";
import { CleanUp } from "../clean-up.js";
import { startTarget } from "../target/start-target.js";
import { OPTION_NAMES } from "../target/target-spec.js";
import type { Target } from "../target/target.js";
import { ThrottledLog } from "../target/throttled-log.js";
import { controlMethodsOf } from "./control-methods.js";
import type { FileOptions, StartOptions } from "./options.js";

const OWN_NAMES = ["config", "openDevices", "bindAddresses", "control", "onNote"];

/** Resolves once every listener accepts. */
export async function startConfiguredTarget(given: StartOptions = {}): Promise<Target> {
  checkKeys("target option", given, [...OPTION_NAMES, ...OWN_NAMES]);
  const { control, ...options } = await optionsOf(given);
  const target = await startTarget(options);
  if (control === undefined) return target;

  const cleanUp = new CleanUp();
  cleanUp.add(target.close.bind(target));
  try {
    const log = new ThrottledLog(options.log ?? silentLog);
    cleanUp.add(() => log.flush());
    const server = await serveControl(control, controlMethodsOf(target), log);
    cleanUp.add(() => server.close());
  } catch (error) {
    return cleanUp.after(error);
  }
  return Object.assign(target, { close: () => cleanUp.run() });
}

async function optionsOf(given: StartOptions): Promise<FileOptions> {
  const { config, openDevices = false, bindAddresses = false, onNote, ...beside } = given;
  if (config === undefined) {
    if (!openDevices && !bindAddresses) return beside;
    throw new UsageError("opening devices and binding addresses are for an nvmetcli or SPDK file");
  }
  const { readConfiguration } = await import("./read-configuration.js");
  const { options, notes } = readConfiguration(config, { openDevices, bindAddresses }, beside);
  for (const note of notes) onNote?.(note);
  return options;
}
