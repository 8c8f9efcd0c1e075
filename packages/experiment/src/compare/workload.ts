import { type Assignment, planForModel } from "@nvmeof/host-runtime";
import { BLOCK_BYTES, type Workload } from "@nvmeof/simulator";
import type { Job, JobSet } from "@nvmeof/workload";
import type { CompareSettings } from "./options.js";

/** The jobs, planned on a drive that is made for them. */
export function workloadOf(jobSet: JobSet, settings: CompareSettings = {}): Workload {
  return planForModel(jobSet, settings, BLOCK_BYTES);
}

/** The jobs of each of a phase's reporting groups. */
export function groupsIn({ clones }: Assignment): Job[][] {
  const groups = new Map(clones.map(({ entry }) => [entry, new Set<Job>()]));
  for (const { entry, job } of clones) groups.get(entry)!.add(job);
  return [...groups.values()].map((jobs) => [...jobs]);
}
