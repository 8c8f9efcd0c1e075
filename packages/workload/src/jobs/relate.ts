import { changesData, type Job, markOf, phasesOf, readsBack } from "./job.js";
import { hintFor, refuse } from "./setting.js";

/** Where fio would give each job a file of its own, one job must not spoil what another verifies. */
function keepApart(together: readonly Job[]): void {
  const writers = together.filter((job) => !job.namesFiles && changesData(job));
  if (new Set(writers.map(markOf)).size < 2) return;
  for (const job of writers.filter((each) => each.verify === "on" && readsBack(each))) {
    const own = `${job.name}.0.0`;
    job.filenames =
      job.filenames.length > 0 ? job.filenames.map((name) => `${name}/${own}`) : [own];
  }
}

/** A job waits only for jobs before it, so no two can wait for each other. */
function checkWaits(together: readonly Job[], earlier: Set<string>): void {
  const awaited = new Set<string>();
  for (const job of together) {
    const { name, waitFor } = job;
    if (waitFor !== undefined && !earlier.has(waitFor)) {
      const hint = hintFor(waitFor, [...earlier]);
      refuse(job, `wait_for names "${waitFor}", but no earlier job has that name${hint}`);
    }
    if (waitFor !== undefined) awaited.add(waitFor);
    if (awaited.has(name)) refuse(job, "wait_for names another job of this name; rename one");
    earlier.add(name);
  }
}

/** The jobs that `group_reporting` joins count their way through one ramp. */
function checkRamps(together: readonly Job[]): void {
  let first: Job | undefined;
  for (const job of together) {
    if (job.newGroup) first = undefined;
    if (!job.groupReporting) continue;
    first ??= job;
    if (job.rampBytes !== first.rampBytes)
      refuse(job, `its ramp_size differs from that of ${first.name}, with which it is reported`);
  }
}

/** Settles what the jobs mean to one another. */
export function relateJobs(jobs: readonly Job[]): void {
  // In fio this one option belongs to the whole run, whichever section has it.
  const exitAll = jobs.some((job) => job.exitAll);
  for (const job of jobs) job.exitAll = exitAll;
  const names = new Set<string>();
  for (const together of phasesOf(jobs)) {
    checkWaits(together, names);
    checkRamps(together);
    keepApart(together);
  }
}
