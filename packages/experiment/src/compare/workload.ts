import { planForModel } from "@nvmeof/host-runtime";
import { BLOCK_BYTES, type Simulation } from "@nvmeof/simulator";
import type { Job, JobSet } from "@nvmeof/workload";
import type { CompareSettings } from "./options.js";

export type Workload = Pick<Simulation, "phases" | "namespaces">;
type Phase = Workload["phases"][number];

/** The jobs, planned on a drive that is made for them. */
export function workloadOf(jobSet: JobSet, settings: CompareSettings = {}): Workload {
  return planForModel(jobSet, settings, BLOCK_BYTES);
}

/** The jobs of each of a phase's reporting groups. */
export function groupsIn({ clones }: Phase): Job[][] {
  const groups = new Map(clones.map(({ entry }) => [entry, new Set<Job>()]));
  for (const { entry, job } of clones) groups.get(entry)!.add(job);
  return [...groups.values()].map((jobs) => [...jobs]);
}
