import { UsageError } from "@nvmeof/wire";
import type { FileOptions } from "./start-options.js";

const OF_ONE_SUBSYSTEM = [
  ...["nqn", "namespaces", "serial", "model"],
  ...["allowedHosts", "cntlidMin", "cntlidMax"],
];

function picked(options: object = {}, isWanted: (key: string) => boolean = () => true): object {
  return Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== undefined && isWanted(key)),
  );
}

/** Each option beside a file takes the place of the file's, and each limit that of the same limit. */
export function overridden(file: FileOptions, beside: FileOptions, path: string): FileOptions {
  const ofOne = (key: string): boolean => OF_ONE_SUBSYSTEM.includes(key);
  const ofTarget = (key: string): boolean => !ofOne(key);
  const options: FileOptions = {
    ...picked(file, beside.subsystems ? ofTarget : undefined),
    ...picked(beside),
    limits: { ...file.limits, ...picked(beside.limits) },
  };
  if (!file.subsystems || beside.subsystems) return options;

  const forOne = picked(beside, ofOne);
  const [name] = Object.keys(forOne);
  if (name !== undefined && file.subsystems.length !== 1) {
    const count = file.subsystems.length;
    throw new UsageError(`${path} has ${count} subsystems, so ${name} cannot be given beside it`);
  }
  const subsystems = file.subsystems.map((each) => ({ ...each, ...forOne }));
  return { ...picked(options, ofTarget), ...picked(file, ofOne), subsystems };
}
