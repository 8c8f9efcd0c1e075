import { type Job, keepsLoggedTimes } from "@nvmeof/workload";
import { type Budget, type Judged, shareOfBudget } from "./budget.js";
import type { Load } from "./modelled-results.js";

/** For each of the two stages. */
const MAX_TRIALS = 10;
/** The search ends when no more than this factor of IOPS is left to find. */
const CLOSE_ENOUGH = 1.03;
const MAX_DEPTH = 65_535;
/** At this share of the rate of a queue of one, I/Os hardly meet. */
const NEARLY_IDLE = 1 / 16;

const LIGHT_LOADS = [1 / 3, 1 / 16];

export type Figures = Judged & Pick<Load, "iops" | "transportShare" | "unjudged">;

/** Simulates the group with these jobs in place of its own. Undefined if that would be too large. */
export type TryJobs = (jobs: readonly Job[]) => Promise<Figures | undefined>;

interface Trial extends Figures {
  /** The setting of the knob that is being turned. */
  readonly level: number;
  readonly jobs: readonly Job[];
  readonly share: number;
  readonly met: boolean;
}

const clamp = (value: number, min: number, max: number): number =>
  Math.min(Math.max(value, min), max);

const hasRate = (job: Job): boolean =>
  keepsLoggedTimes(job) || [...job.iosPerSecond, ...job.bytesPerSecond].some(Boolean);

const times = ([read, write, trim]: Job["iosPerSecond"], factor: number): Job["iosPerSecond"] => {
  const scale = (rate: number): number => rate && Math.ceil(rate * factor);
  return [scale(read), scale(write), scale(trim)];
};

/** A job with `factor` times its load: its depth, or its rate or its log's if it has one. */
function scaled(job: Job, factor: number): Job {
  const depth = job.iodepth * (hasRate(job) ? Math.max(factor, 1) : factor);
  return {
    ...job,
    latencyTarget: undefined,
    replay: job.replay && { ...job.replay, speed: job.replay.speed * factor },
    iodepth: clamp(Math.round(depth), 1, MAX_DEPTH),
    iosPerSecond: times(job.iosPerSecond, factor),
    bytesPerSecond: times(job.bytesPerSecond, factor),
  };
}

/** Jobs that offer `iops` between them, at random moments, as independent hosts would. */
function paced(jobs: readonly Job[], iops: number): Job[] {
  const depth = jobs.reduce((sum, job) => sum + job.iodepth * job.numjobs, 0);
  return jobs.map((job) => {
    const reads = job.readPercent / 100;
    const isMixed = job.rw === "rw" || job.rw === "randrw";
    const iosPerSecond = times(
      isMixed ? [reads, 1 - reads, 0] : [1, 1, 1],
      (iops * job.iodepth) / depth,
    );
    return { ...job, iosPerSecond, poisson: true };
  });
}

const loadKeyOf = (jobs: readonly Job[]): string =>
  jobs.map((job) => [job.iodepth, job.iosPerSecond, job.bytesPerSecond, job.replay?.speed]).join();

/** Where the budget should run out between a level that meets it and one that does not. */
function between(low: Trial, high: Trial): number {
  const part = Math.log(low.share) / Math.log(low.share / high.share) || 0;
  return low.level * (high.level / low.level) ** clamp(part, 0.3, 0.7);
}

/**
 * Simulates one reporting group at other loads, to find the most IOPS that stay within a budget.
 * It turns the depth up or down first. Depth comes in whole steps, so it then fills the last step,
 * or goes below a depth of one, with a rate limit. Returns every load that it tried, by IOPS.
 */
export async function searchLoads(
  own: { readonly jobs: readonly Job[]; readonly figures: Figures; readonly hosts: number },
  budget: Budget,
  tryJobs: TryJobs,
): Promise<Load[]> {
  const trials: Trial[] = [];
  const bracket: { low?: Trial; high?: Trial } = {};
  const keep = (level: number, jobs: readonly Job[], figures: Figures): Trial => {
    const share = shareOfBudget(figures, budget);
    const trial = { ...figures, level, jobs, share, met: share <= 1 && !figures.unjudged };
    trials.push(trial);
    return (bracket[trial.met ? "low" : "high"] = trial);
  };
  const attempt = async (level: number, jobs: readonly Job[]): Promise<Trial | undefined> => {
    if (trials.some((trial) => loadKeyOf(trial.jobs) === loadKeyOf(jobs))) return undefined;
    const figures = await tryJobs(jobs);
    return figures && keep(level, jobs, figures);
  };
  const atScale = (level: number): Promise<Trial | undefined> =>
    attempt(
      level,
      own.jobs.map((job) => scaled(job, level)),
    );
  const isSettled = ({ low, high } = bracket): boolean =>
    !!low && !!high && high.ios > 0 && high.iops < low.iops * CLOSE_ENOUGH;

  keep(1, own.jobs, own.figures);
  for (let step = 0; step < MAX_TRIALS && !isSettled(); step++) {
    const { low, high } = bracket;
    const trial = !high
      ? await atScale(low!.level * clamp(1 / low!.share, 2, 8))
      : !low
        ? await atScale(high.level / clamp(high.share * 1.1, 2, 16))
        : ((await atScale(between(low, high))) ?? (await atScale((low.level + high.level) / 2)));
    const isSaturated = !bracket.high && trial && trial.iops < low!.iops * CLOSE_ENOUGH;
    if (!trial || isSaturated) break;
  }

  const deeper = bracket.high;
  if (deeper && deeper.ios > 0 && !own.jobs.some(hasRate)) {
    const atRate = (iops: number): Promise<Trial | undefined> =>
      attempt(iops, paced(deeper.jobs, iops / own.hosts));
    bracket.high = { ...deeper, level: deeper.iops };
    if (bracket.low) bracket.low = { ...bracket.low, level: bracket.low.iops };
    else await atRate(deeper.iops * NEARLY_IDLE);
    for (let step = 0; step < MAX_TRIALS && bracket.low && !isSettled(); step++) {
      const { low, high } = bracket;
      if (high.level < low.level * CLOSE_ENOUGH || !(await atRate(between(low, high)))) break;
    }
  }

  // These show where the curve of latency against throughput begins.
  const lightest = Math.min(...trials.map(({ jobs }) => jobs[0]!.iodepth / own.jobs[0]!.iodepth));
  for (const level of LIGHT_LOADS) if (level < lightest) await atScale(level);

  return trials
    .filter(({ ios }) => ios > 0)
    .sort((a, b) => a.iops - b.iops)
    .map(({ jobs, iops, latencyUs, commitLatencyUs, transportShare, met, unjudged }) => ({
      iodepth: Math.max(...jobs.map((job) => job.iodepth)),
      paced: jobs.some(hasRate),
      iops,
      latencyUs,
      ...(commitLatencyUs && { commitLatencyUs }),
      transportShare,
      met,
      ...(unjudged && { unjudged }),
    }));
}
