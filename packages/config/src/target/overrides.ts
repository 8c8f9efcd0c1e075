import { UsageError } from "@nvmeof/wire";
import type { Mistake } from "../schema/mistake.js";
import { OF_ONE_SUBSYSTEM, type TargetOptions } from "./target-spec.js";

const ofOne = (key: unknown): boolean => OF_ONE_SUBSYSTEM.some((name) => name === key);

function picked(options: object = {}, isWanted: (key: string) => boolean = () => true): object {
  return Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== undefined && isWanted(key)),
  );
}

/** Each option beside a file takes the place of the file's, but `limits` and `set` go key by key. */
export function overridden(
  file: TargetOptions,
  beside: TargetOptions,
  path: string,
): TargetOptions {
  const ofTarget = (key: string): boolean => !ofOne(key);
  const options: TargetOptions = {
    ...picked(file, beside.subsystems ? ofTarget : undefined),
    ...picked(beside),
    limits: { ...file.limits, ...picked(beside.limits) },
    ...(file.set && { set: { ...file.set, ...beside.set } }),
  };
  if (!file.subsystems || beside.subsystems) return options;

  const forOne = picked(beside, ofOne);
  const [name] = Object.keys(forOne);
  if (name !== undefined && file.subsystems.length !== 1) {
    const count = file.subsystems.length;
    throw new UsageError(
      `${path} has ${count} subsystems, so \`${name}\` cannot be given beside it`,
    );
  }
  const subsystems = file.subsystems.map((each) => ({ ...each, ...forOne }));
  return { ...picked(options, ofTarget), ...picked(file, ofOne), subsystems };
}

/** Whether an option `beside` the file has a part in a mistake that was found in the two together. */
export function isGivenBeside({ path, rivals }: Mistake, beside: TargetOptions): boolean {
  const [option, limit, inSubsystem] = path;
  if (option === "limits") return String(limit) in picked(beside.limits);
  const names = [option, ...rivals];
  if (option === "subsystems" && ofOne(inSubsystem)) names.push(inSubsystem);
  return names.some((name) => String(name) in picked(beside));
}
