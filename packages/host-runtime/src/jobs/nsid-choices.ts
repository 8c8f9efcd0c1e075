/** Which NSID a job's filename stands for, by `nsid`, by `map` or by default. */

import { checkWhole } from "@nvmeof/config";
import { ALL_NAMESPACES } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import type { Job } from "@nvmeof/workload";
import type { WorkloadOptions } from "./options.js";

export type Choices = Pick<WorkloadOptions, "nsid" | "map" | "allowWrites" | "onNote">;

export function checkChoices(jobs: readonly Job[], { nsid, map = {} }: Choices): void {
  for (const each of [nsid ?? 1, ...Object.values(map)])
    checkWhole("an NSID", each, 1, ALL_NAMESPACES - 1);
  const names = jobs.flatMap(({ filenames }) => filenames);
  const unused = Object.keys(map).find((key) => !names.some((name) => fits(key, name)));
  if (unused !== undefined)
    throw new UsageError(`\`map\` names "${unused}", but no job has that filename`);
}

/** A job with no filename has one device too. */
export type Name = string | undefined;
export const namesOf = ({ filenames }: Job): readonly Name[] =>
  filenames.length > 0 ? filenames : [undefined];

/** A filename within a directory answers to either. */
const fits = (key: string, name: string): boolean =>
  name === key || name.endsWith(`/${key}`) || name.startsWith(key.replace(/\/?$/, "/"));

export function chosenNsid(name: Name, { nsid, map = {} }: Choices): number | undefined {
  if (name === undefined) return nsid;
  const key = Object.hasOwn(map, name) ? name : Object.keys(map).find((each) => fits(each, name));
  return key === undefined ? nsid : map[key];
}

/** Each job's NSIDs: the user's choice, or else the next of `free` for each distinct filename. */
export function assign(
  jobs: readonly Job[],
  choices: Choices,
  free: (n: number) => number,
): Map<Job, number[]> {
  const byName = new Map<Name, number>();
  const byDefault = (name: Name): number => {
    if (!byName.has(name)) byName.set(name, free(byName.size));
    return byName.get(name)!;
  };
  const nsidsOf = (job: Job): number[] => {
    const nsids = namesOf(job).map((name) => chosenNsid(name, choices) ?? byDefault(name));
    if (job.verify !== "on" || new Set(nsids).size === nsids.length) return nsids;
    throw new UsageError(
      `job ${job.name} verifies, so each of its filenames needs a namespace of its own; see \`map\``,
    );
  };
  return new Map(jobs.map((job) => [job, nsidsOf(job)]));
}
