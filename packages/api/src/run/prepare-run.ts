import type { NamespaceInfo } from "@nvmeof/initiator";
import { type Remote, roomForThreads, startThread } from "@nvmeof/live";
import { type Log, NvmeofError, silentLog, type UsageError } from "@nvmeof/wire";
import { type Job, type JobSet, type Plan, planRun, tieAmong } from "@nvmeof/workload";
import { checkWhole } from "../checks.js";
import { CleanUp, runTogether } from "../clean-up.js";
import { locate } from "../host/locate.js";
import { describeLink, type HostLink } from "../host/open-session.js";
import { namespacesFor } from "./drive-layout.js";
import { Lane } from "./lane.js";
import { checkChoices } from "./nsid-choices.js";
import { MAX_THREADS, type WorkloadOptions } from "./options.js";
import { place, refusalOf, type TargetFacts } from "./placement.js";

/** A lane on this thread or on another: its caller awaits every call, and cannot tell which. */
export type AnyLane = Lane | Remote<Lane>;

/** A run that is connected and planned, and has done no I/O. */
export interface PreparedRun {
  readonly transport: string;
  readonly url: string;
  readonly lanes: readonly AnyLane[];
  readonly facts: TargetFacts;
  readonly placed: ReadonlyMap<Job, readonly NamespaceInfo[]>;
  readonly plan: Plan;
  readonly refusal: UsageError | undefined;
}

export async function prepareRun(
  jobSet: JobSet,
  urls: string | readonly string[],
  options: WorkloadOptions,
  cleanUp: CleanUp,
): Promise<PreparedRun> {
  const { jobs } = jobSet;
  const { log = silentLog } = options;
  checkChoices(jobs, options);
  const associations = threadCountFor(jobs, options);
  const wanted = { associations, namespaces: () => namespacesFor(jobs, options) };
  const links = await locate(urls, options, wanted, cleanUp);
  if (links.length > roomForThreads()) {
    const problem = `ulimit -v leaves no room for ${links.length} threads`;
    throw new NvmeofError("out-of-memory", `${problem}; raise it, or lower --threads`);
  }
  // Side by side, as each may wait seconds for a target that does not answer.
  const partings = links.map(() => new CleanUp());
  cleanUp.add(() => runTogether(partings));
  const lanes = links.map((link, i) => startLane(link, links.length > 1, log, partings[i]!));
  const [facts] = await Promise.all(lanes.map(async (lane) => lane.identify()));

  const placed = place(jobs, facts!, options);
  return {
    ...describeLink(links[0]!),
    lanes,
    facts: facts!,
    placed,
    plan: planRun(jobSet, (job, device) => placed.get(job)![device]!),
    refusal: refusalOf(placed, facts!, options),
  };
}

function threadCountFor(jobs: readonly Job[], { threads = 1, onNote }: WorkloadOptions): number {
  const clones = jobs.reduce((sum, { numjobs }) => sum + numjobs, 0);
  const count = Math.min(checkWhole("threads", threads, 1, MAX_THREADS), clones);
  const tie = count > 1 ? tieAmong(jobs) : undefined;
  if (tie === undefined) return count;
  onNote?.(`${tie} ties the jobs together, so they run on one thread`);
  return 1;
}

function startLane(link: HostLink, onOwnThread: boolean, log: Log, cleanUp: CleanUp): AnyLane {
  let lane: AnyLane;
  if (onOwnThread) {
    const thread = startThread<Lane>(new URL("../workers/lane.js", import.meta.url), link, log);
    cleanUp.add(() => thread.stop());
    lane = thread.remote;
  } else {
    lane = new Lane(link, log);
  }
  cleanUp.add(() => lane.close());
  return lane;
}
