/** Jobs on the namespaces that a target turns out to have. */

import type { NamespaceInfo } from "@nvmeof/initiator";
import { firstFew, NvmeofError, UsageError } from "@nvmeof/wire";
import { changesData, type Job } from "@nvmeof/workload";
import { checkUsable, describeNamespace, writeRefusal } from "../write-guard.js";
import { assign, type Choices, chosenNsid, type Name, namesOf } from "./nsid-choices.js";

const NSIDS_SHOWN = 8;

/** What a host has learnt of its target. */
export interface TargetFacts {
  readonly subnqn: string;
  readonly isEmulator: boolean;
  readonly namespaces: readonly NamespaceInfo[];
  /** The NSIDs of further namespaces, which failed Identify. */
  readonly unidentified: readonly number[];
}

/** Gives each job its namespaces. On a real array, a job that was not placed gets the first. */
export function place(
  jobs: readonly Job[],
  facts: TargetFacts,
  choices: Choices,
): Map<Job, NamespaceInfo[]> {
  const { subnqn, namespaces, unidentified, isEmulator } = facts;
  // One that failed Identify keeps its turn, or its job would get another's namespace.
  const listed = [...namespaces.map(({ nsid }) => nsid), ...unidentified].sort((a, b) => a - b);
  if (listed.length === 0) throw new NvmeofError("no-namespace", `${subnqn} has no namespace`);
  const mapped = new Set(Object.values(choices.map ?? {}));
  const unmapped = listed.filter((nsid) => !mapped.has(nsid));
  const pool = isEmulator && unmapped.length > 0 ? unmapped : listed.slice(0, 1);
  const byNsid = new Map(namespaces.map((namespace) => [namespace.nsid, namespace]));

  const notes = new Set<string>();
  const find = (nsid: number, name: Name): NamespaceInfo => {
    const namespace = byNsid.get(nsid);
    if (unidentified.includes(nsid)) {
      const hint = namespaces.length > 0 ? "; `nsid` picks another" : "";
      const problem = `namespace ${nsid} of ${subnqn} failed Identify`;
      throw new NvmeofError("no-namespace", problem + hint);
    }
    if (!namespace) {
      const known = firstFew([...byNsid.keys()], NSIDS_SHOWN);
      throw new UsageError(`${subnqn} has no namespace ${nsid}; it has ${known}`);
    }
    checkUsable(subnqn, namespace);
    if (chosenNsid(name, choices) !== undefined) return namespace;
    if (name !== undefined) notes.add(`${name} is never opened: it stands for namespace ${nsid}`);
    else if (namespaces.length > 1) notes.add(`using namespace ${nsid}; \`nsid\` picks another`);
    return namespace;
  };
  const placed = new Map<Job, NamespaceInfo[]>();
  for (const [job, nsids] of assign(jobs, choices, (n) => pool[n % pool.length]!)) {
    placed.set(
      job,
      nsids.map((nsid, device) => find(nsid, job.filenames[device])),
    );
  }
  for (const note of notes) choices.onNote?.(note);
  return placed;
}

/** Why these jobs may not run, if they would change someone's real data unasked. */
export function refusalOf(
  placed: ReadonlyMap<Job, readonly NamespaceInfo[]>,
  { subnqn, namespaces, unidentified, isEmulator }: TargetFacts,
  choices: Choices,
): UsageError | undefined {
  const count = namespaces.length + unidentified.length;
  const needsChoice = !isEmulator && count > 1;
  for (const [job, own] of placed) {
    const guarded = [...new Set(own)].filter(({ isScratch }) => !isScratch);
    if (!changesData(job) || guarded.length === 0) continue;
    const isAmbiguous =
      needsChoice && namesOf(job).some((name) => chosenNsid(name, choices) === undefined);
    const changed = guarded.map((namespace) => describeNamespace(subnqn, namespace));
    const remedies = [
      ...(choices.allowWrites ? [] : ["add `allowWrites`"]),
      ...(isAmbiguous ? [`choose among its ${count} namespaces with \`nsid\` or \`map\``] : []),
    ];
    if (remedies.length === 0) continue;
    return writeRefusal(
      `job ${job.name} would change ${changed.join(" and ")}`,
      remedies.join(", and "),
      isEmulator ? "scratch" : undefined,
    );
  }
  return undefined;
}
