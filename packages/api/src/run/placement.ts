import { MAX_NSID } from "@nvmeof/controller";
import type { NamespaceInfo } from "@nvmeof/initiator";
import { ALL_NAMESPACES, PAGE_BYTES } from "@nvmeof/nvme";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { bytesNeeded, changesData, type Job } from "@nvmeof/workload";
import { checkWhole } from "../checks.js";
import { checkUsable, describeNamespace, writeRefusal } from "../host/write-guard.js";
import { DEFAULT_NAMESPACE_BYTES, freeNsids } from "../target/namespace-spec.js";
import type { WorkloadOptions } from "./options.js";

type Choices = Pick<WorkloadOptions, "nsid" | "map" | "allowWrites" | "onNote">;

/** What a host has learnt of its target. */
export interface TargetFacts {
  readonly subnqn: string;
  readonly isEmulator: boolean;
  readonly namespaces: readonly NamespaceInfo[];
}

export function checkChoices(jobs: readonly Job[], { nsid, map = {} }: Choices): void {
  for (const each of [nsid ?? 1, ...Object.values(map)])
    checkWhole("an NSID", each, 1, ALL_NAMESPACES - 1);
  const unused = Object.keys(map).find((name) => !jobs.some(({ filename }) => filename === name));
  if (unused !== undefined)
    throw new UsageError(`--map names "${unused}", but no job has that filename`);
}

function chosenNsid({ filename }: Job, { nsid, map = {} }: Choices): number | undefined {
  return filename !== undefined && Object.hasOwn(map, filename) ? map[filename] : nsid;
}

/** Each job's NSID: the user's choice, or else the next of `free` for each distinct filename. */
function assign(
  jobs: readonly Job[],
  choices: Choices,
  free: (n: number) => number,
): Map<Job, number> {
  const byFilename = new Map<string | undefined, number>();
  const byDefault = ({ filename }: Job): number => {
    if (!byFilename.has(filename)) byFilename.set(filename, free(byFilename.size));
    return byFilename.get(filename)!;
  };
  return new Map(jobs.map((job) => [job, chosenNsid(job, choices) ?? byDefault(job)]));
}

export interface DriveLayout {
  readonly namespaces: { readonly nsid: number; readonly size: number }[];
  readonly nsids: ReadonlyMap<Job, number>;
}

/** A drive made for these jobs: a namespace for each filename, and large enough. */
export function driveFor(jobs: readonly Job[], choices: Choices): DriveLayout {
  const mapped = new Set(Object.values(choices.map ?? {}));
  const nextFree = freeNsids(mapped);
  const sizes = new Map<number, number>();
  const nsids = assign(jobs, choices, nextFree);
  for (const [job, nsid] of nsids) {
    const needed = Math.ceil(bytesNeeded(job) / PAGE_BYTES) * PAGE_BYTES;
    checkWhole("an NSID on the built-in drive", nsid, 1, MAX_NSID);
    sizes.set(nsid, Math.max(sizes.get(nsid) ?? DEFAULT_NAMESPACE_BYTES, needed));
  }
  return { namespaces: [...sizes].map(([nsid, size]) => ({ nsid, size })), nsids };
}

/** Gives each job its namespace. On a real array, a job that was not placed gets the first. */
export function place(
  jobs: readonly Job[],
  facts: TargetFacts,
  choices: Choices,
): Map<Job, NamespaceInfo> {
  const { subnqn, namespaces, isEmulator } = facts;
  if (namespaces.length === 0) throw new NvmeofError("no-namespace", `${subnqn} has no namespace`);
  const mapped = new Set(Object.values(choices.map ?? {}));
  const unmapped = namespaces.filter(({ nsid }) => !mapped.has(nsid));
  const pool = isEmulator && unmapped.length > 0 ? unmapped : namespaces.slice(0, 1);
  const byNsid = new Map(namespaces.map((namespace) => [namespace.nsid, namespace]));

  const placed = new Map<Job, NamespaceInfo>();
  const notes = new Set<string>();
  for (const [job, nsid] of assign(jobs, choices, (n) => pool[n % pool.length]!.nsid)) {
    const namespace = byNsid.get(nsid);
    if (!namespace) {
      const known = namespaces
        .slice(0, 8)
        .map((each) => each.nsid)
        .join(", ");
      throw new UsageError(
        `${subnqn} has no namespace ${nsid}; it has ${known}${namespaces.length > 8 ? ", …" : ""}`,
      );
    }
    checkUsable(subnqn, namespace);
    placed.set(job, namespace);
    if (chosenNsid(job, choices) !== undefined) continue;
    if (job.filename !== undefined)
      notes.add(`${job.filename} is never opened: it stands for namespace ${nsid}`);
    else if (namespaces.length > 1) notes.add(`using namespace ${nsid}; --nsid picks another`);
  }
  for (const note of notes) choices.onNote?.(note);
  return placed;
}

/** Why these jobs may not run, if they would change someone's real data unasked. */
export function refusalOf(
  placed: ReadonlyMap<Job, NamespaceInfo>,
  { subnqn, namespaces, isEmulator }: TargetFacts,
  choices: Choices,
): UsageError | undefined {
  if (isEmulator) return undefined;
  for (const [job, namespace] of placed) {
    if (!changesData(job)) continue;
    const isAmbiguous = namespaces.length > 1 && chosenNsid(job, choices) === undefined;
    const remedies = [
      ...(choices.allowWrites ? [] : ["add --allow-writes"]),
      ...(isAmbiguous
        ? [`choose among its ${namespaces.length} namespaces with --nsid or --map`]
        : []),
    ];
    if (remedies.length === 0) continue;
    return writeRefusal(
      `job ${job.name} would change ${describeNamespace(subnqn, namespace)}`,
      remedies.join(", and "),
    );
  }
  return undefined;
}
