import { changesData, type Job } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { needsHistory } from "../sharing.js";

/** A log is in the order of its times, which only one thread can keep. */
function sharesIolog(jobs: readonly Job[]): boolean {
  const logging = jobs.filter(({ logs }) => logs.io);
  return logging.length > 1 || logging.some(({ numjobs }) => numjobs > 1);
}

/** The option, if any, by which some clone depends on another. Such clones must share a thread. */
export function tieAmong(jobs: readonly Job[]): string | undefined {
  if (sharesIolog(jobs)) return "write_iolog";
  for (const job of jobs) {
    if (job.exitAll) return "exitall";
    if (job.exitAllOnError) return "exitall_on_error";
    if (job.waitFor !== undefined) return "wait_for";
    if (job.zoneMode === "zbd" && changesData(job)) return "zonemode=zbd";
    if (job.flowWeight > 0) return "flow";
    if (job.rampBytes > 0 && job.groupReporting) return "ramp_size";
    if (job.steadyCriterion && job.groupReporting) return "steadystate";
  }
  return needsHistory(jobs) ? "verify" : undefined;
}

export interface Member {
  readonly clone: Clone;
  startAt(nowNs: number): void;
  expire(nowNs: number): void;
}

/** Starts the clones of a phase, and lets the end of one start or end others. */
export class Ties<T extends Member> {
  /** Whether the phases after this one are called off. */
  endsRun = false;
  readonly #members: readonly T[];
  readonly #waiting: readonly T[];
  readonly #runningByName = new Map<string, number>();
  readonly #endedScopes = new Set<number | string>();

  constructor(members: readonly T[]) {
    this.#members = members;
    this.#waiting = members.filter(({ clone }) => clone.job.waitFor !== undefined);
    for (const { clone } of members) this.#count(clone.job.name, 1);
  }

  start(nowNs: number): void {
    for (const member of this.#members) {
      const { waitFor } = member.clone.job;
      if (waitFor === undefined || !this.#runningByName.has(waitFor)) member.startAt(nowNs);
    }
  }

  hasFinished(jobName: string): boolean {
    return !this.#runningByName.get(jobName);
  }

  /** Returns the members that must be woken, now that `clone` has ended. */
  ended({ job, entry }: Clone, hasFailed: boolean, nowNs: number): T[] {
    const isLastOfName = this.#count(job.name, -1) === 0;
    const freed = isLastOfName
      ? this.#waiting.filter(({ clone }) => clone.job.waitFor === job.name)
      : [];
    for (const member of freed) member.startAt(nowNs);

    const scope = job.exitScope === "group" ? entry.groupId : job.exitScope;
    if (!(job.exitAll || (job.exitAllOnError && hasFailed)) || this.#endedScopes.has(scope))
      return freed;
    this.#endedScopes.add(scope);
    this.endsRun ||= scope === "all";
    const ending = this.#members.filter(
      ({ clone }) => job.exitScope !== "group" || clone.entry.groupId === scope,
    );
    for (const member of ending) member.expire(nowNs);
    return [...freed, ...ending];
  }

  #count(name: string, change: number): number {
    const count = (this.#runningByName.get(name) ?? 0) + change;
    this.#runningByName.set(name, count);
    return count;
  }
}
