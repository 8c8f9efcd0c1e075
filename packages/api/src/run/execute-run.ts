import { randomInt } from "node:crypto";
import { performance } from "node:perf_hooks";
import { NS_PER_US } from "@nvmeof/wire";
import type { Clone, CpuUsage, FinishedPhase, Share } from "@nvmeof/workload";
import { openLogs } from "./log-files.js";
import { PROGRESS_MS, type WorkloadOptions } from "./options.js";
import type { AnyLane, PreparedRun } from "./prepare-run.js";

/** After an interruption, how long the I/Os in flight get to end. */
const GRACE_MS = 1000;

export interface ExecutedRun {
  /** Fewer than were planned, if the run was interrupted or a job called it off. */
  readonly phases: FinishedPhase[];
  readonly ioQueues: number;
  /** Whether the caller's signal ended it before its time. */
  readonly isInterrupted: boolean;
}

/** `logTag` goes into the names of the logs. */
export async function executeRun(
  run: PreparedRun,
  options: WorkloadOptions,
  logTag?: string,
): Promise<ExecutedRun> {
  const { lanes, plan, refusal } = run;
  if (refusal) throw refusal;
  const shares = shareOut(run, openLogs(plan.phases, options, logTag));
  const runId = randomInt(2 ** 32);
  const queues = await Promise.all(
    lanes.map(async (lane, index) => lane.prepare(shares[index]!, runId, lanes.length === 1)),
  );
  const phases: FinishedPhase[] = [];
  for (const [index, clones] of plan.phases.entries()) {
    if (options.signal?.aborted) break;
    phases.push(await runPhase(lanes, index, clones, options));
    if (phases.at(-1)!.results.some(({ endsRun }) => endsRun)) break;
  }
  const ioQueues = queues.reduce((sum, count) => sum + count);
  return { phases, ioQueues, isInterrupted: options.signal?.aborted ?? false };
}

/** Deals the clones out like cards. The result is by lane, then by phase. */
function shareOut({ lanes, placed }: PreparedRun, phases: readonly Clone[][]): Share[][] {
  const shares = lanes.map(() => phases.map((): Share => ({ clones: [], nsids: [] })));
  phases.flat().forEach((clone, index) => {
    const share = shares[index % lanes.length]![clone.phase]!;
    share.clones.push(clone);
    share.nsids.push(...placed.get(clone.job)!.map(({ nsid }) => nsid));
  });
  return shares;
}

async function runPhase(
  lanes: readonly AnyLane[],
  phase: number,
  clones: readonly Clone[],
  { signal, onProgress }: WorkloadOptions,
): Promise<FinishedPhase> {
  const jobs = [...new Set(clones.map(({ job }) => job.name))];
  const startMs = performance.now();
  const report = async (): Promise<void> => {
    const totals = (await Promise.all(lanes.map(async (lane) => lane.progress()))).filter(
      (each) => !!each,
    );
    onProgress?.({
      jobs,
      seconds: (performance.now() - startMs) / 1000,
      ios: totals.reduce((sum, each) => sum + each.readIos + each.writeIos + each.trimIos, 0),
      bytes: totals.reduce(
        (sum, each) => sum + each.readBytes + each.writeBytes + each.trimBytes,
        0,
      ),
    });
  };
  onProgress?.({ jobs, seconds: 0, ios: 0, bytes: 0 });
  const before = process.resourceUsage();
  const ended = new AbortController();
  let ticker: NodeJS.Timeout | undefined;
  let grace: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      const interrupt = (): void => {
        Promise.all(lanes.map(async (lane) => lane.stop())).catch(reject);
        grace = setTimeout(resolve, GRACE_MS);
      };
      if (onProgress) ticker = setInterval(() => void report().catch(reject), PROGRESS_MS);
      Promise.all(lanes.map(async (lane) => lane.run(phase))).then(resolve, reject);
      // The first call of `onProgress` may itself have given the signal.
      if (signal?.aborted) interrupt();
      else signal?.addEventListener("abort", interrupt, { signal: ended.signal });
    });
  } finally {
    ended.abort();
    clearInterval(ticker);
    clearTimeout(grace);
  }
  const cpu = cpuSince(before);
  return { results: await Promise.all(lanes.map(async (lane) => lane.results())), cpu };
}

function cpuSince(before: NodeJS.ResourceUsage): CpuUsage {
  const now = process.resourceUsage();
  const rise = (key: keyof NodeJS.ResourceUsage): number => now[key] - before[key];
  return {
    userNs: rise("userCPUTime") * NS_PER_US,
    systemNs: rise("systemCPUTime") * NS_PER_US,
    contextSwitches: rise("voluntaryContextSwitches") + rise("involuntaryContextSwitches"),
    majorFaults: rise("majorPageFault"),
    minorFaults: rise("minorPageFault"),
  };
}
