/** The namespaces of a drive that is made to fit the jobs, live or in the model. */

import {
  checkWhole,
  DEFAULT_NAMESPACE_BYTES,
  freeNsids,
  type NamespaceOptions,
} from "@nvmeof/config";
import { MAX_NSID } from "@nvmeof/controller";
import { PAGE_BYTES } from "@nvmeof/nvme";
import { formatSize, UsageError } from "@nvmeof/wire";
import { bytesNeeded, changesData, type Job, type JobSet, planRun } from "@nvmeof/workload";
import { type Assignment, dealOut } from "./assignments.js";
import { assign, checkChoices, type Choices } from "./nsid-choices.js";

interface DriveLayout {
  readonly namespaces: { readonly nsid: number; readonly size: number }[];
  readonly nsids: ReadonlyMap<Job, readonly number[]>;
}

/** A drive made for these jobs: a namespace for each filename, and large enough. */
function layOut(jobs: readonly Job[], choices: Choices): DriveLayout {
  const mapped = new Set(Object.values(choices.map ?? {}));
  const sizes = new Map<number, number>();
  const nsids = assign(jobs, choices, freeNsids(mapped));
  for (const [job, own] of nsids) {
    const needed = Math.ceil(bytesNeeded(job) / PAGE_BYTES) * PAGE_BYTES;
    for (const nsid of own) {
      checkWhole("an NSID on the built-in drive", nsid, 1, MAX_NSID);
      sizes.set(nsid, Math.max(sizes.get(nsid) ?? DEFAULT_NAMESPACE_BYTES, needed));
    }
  }
  return { namespaces: [...sizes].map(([nsid, size]) => ({ nsid, size })), nsids };
}

/** The namespaces of a live drive for these jobs. Data that no job checks need not fit in memory. */
export function namespacesFor(
  jobs: readonly Job[],
  choices: Choices,
  usableMemoryBytes: number,
): NamespaceOptions[] {
  const { namespaces, nsids } = layOut(jobs, choices);
  const reach = new Map(namespaces.map(({ nsid }) => [nsid, 0]));
  for (const job of jobs.filter(changesData)) {
    const isBounded = job.fileBytes > 0 || (job.size !== undefined && "bytes" in job.size);
    for (const { nsid, size } of namespaces.filter((each) => nsids.get(job)!.includes(each.nsid))) {
      reach.set(nsid, Math.max(reach.get(nsid)!, isBounded ? bytesNeeded(job) : size));
    }
  }
  const bytes = [...reach.values()].reduce((sum, each) => sum + each, 0);
  if (bytes <= usableMemoryBytes / 2 || jobs.some(({ verify }) => verify === "on"))
    return namespaces;
  choices.onNote?.(
    `the drive keeps no data, as the ${formatSize(bytes)} that may be written would not fit in memory`,
  );
  return namespaces.map((namespace) => ({ ...namespace, null: true }));
}

/** The jobs, fitted to a modelled drive that is made for them. */
export function planForModel(
  jobSet: JobSet,
  choices: Choices,
  blockBytes: number,
): { phases: Assignment[]; namespaces: { nsid: number; sizeBytes: number }[] } {
  checkChoices(jobSet.jobs, choices);
  const zoned = jobSet.jobs.find(({ zoneMode }) => zoneMode === "zbd");
  if (zoned) {
    const problem = "the model's drives have no zones, so it cannot judge zonemode=zbd";
    throw new UsageError(
      `job ${zoned.name}: ${problem}; measure it with \`live\`, or remove the option`,
    );
  }
  if (jobSet.jobs.some(({ logs }) => logs.io)) {
    choices.onNote?.(
      "write_iolog is left out, as the model runs only part of a job; `live` runs it all",
    );
  }
  const jobs = jobSet.jobs.map((job) =>
    job.logs.io ? { ...job, logs: { ...job.logs, io: undefined } } : job,
  );
  const { namespaces, nsids } = layOut(jobs, choices);
  const sizes = new Map(namespaces.map(({ nsid, size }) => [nsid, size]));
  const { phases, notes } = planRun({ ...jobSet, jobs }, (job, device) => {
    const nsid = nsids.get(job)![device]!;
    return { nsid, sizeBytes: sizes.get(nsid)!, blockBytes };
  });
  for (const note of notes) choices.onNote?.(note);
  return {
    phases: dealOut(phases, 1, (job) => nsids.get(job)!)[0]!,
    namespaces: namespaces.map(({ nsid, size }) => ({ nsid, sizeBytes: size })),
  };
}
