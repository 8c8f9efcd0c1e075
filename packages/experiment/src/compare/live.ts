import { isLocalDrive, LOCAL_DRIVE, parseEndpoint } from "@nvmeof/config";
import { executeRun, jobInputOf, namespacesFor } from "@nvmeof/host-runtime";
import {
  liveRunPlatform,
  loadJobs,
  promised,
  SOCKET_TRANSPORTS,
  startLoopbackTarget,
  usableMemoryBytes,
  wallClock,
  withRun,
} from "@nvmeof/live";
import { CleanUp, didYouMean, silentLog, type Task, UsageError } from "@nvmeof/wire";
import { type Job, type JobInput, type JobSet, mergeResults } from "@nvmeof/workload";
import { jobSummariesOf } from "./job-summaries.js";
import { fillJobFor, hasNoJob, LIVE_JOBS, loadForComparing, withOverrides } from "./jobs.js";
import { checkOneCapture, type CompareSettings } from "./options.js";
import { type MeasuredComparison, type MeasuredRow, type Point, rowOf } from "./results.js";
import { logTagOf, pointsOf } from "./sweep.js";

interface Candidate {
  readonly label: string;
  readonly transport: string;
  /** Undefined where we start the target. */
  readonly url?: string;
}

/** Runs the jobs over each transport, one after another. */
export async function compareLive(
  input: JobInput,
  settings: CompareSettings,
): Promise<MeasuredComparison> {
  const candidates = candidatesOf(settings);
  const runs = pointsOf(settings.sweep).flatMap((point) => {
    const options = { ...settings.set, ...point };
    const scenarioKey = Object.keys(options).find((key) => key.includes("."));
    if (scenarioKey !== undefined)
      throw new UsageError(
        `${scenarioKey} is for the model; with \`live\`, use only fio's options`,
      );
    const jobSet = loadForComparing(withOverrides(input, options), LIVE_JOBS, settings);
    return candidates.map((candidate) => ({ candidate, point, jobSet }));
  });
  checkOneCapture(
    settings,
    runs.filter(({ candidate }) => candidate.transport !== "pcie"),
  );
  const results: MeasuredRow[] = [];
  for (const { candidate, point, jobSet } of runs) {
    if (settings.signal?.aborted) break;
    // Only a target of our own is filled: the built-in jobs must be safe to point at real data.
    const isFilled = hasNoJob(input) && candidate.url === undefined;
    const fill = isFilled ? loadJobs(jobInputOf({ jobs: [fillJobFor(jobSet)] })).jobs : [];
    results.push(...(await promised(measure(candidate, point, jobSet, fill, settings))));
  }
  return {
    schema: 1,
    mode: "measured",
    ...(settings.signal?.aborted && { interrupted: true }),
    jobs: runs[0] ? jobSummariesOf(runs[0].jobSet) : [],
    results,
  };
}

function candidatesOf({ transports, targets = [] }: CompareSettings): Candidate[] {
  const known = ["pcie", ...Object.keys(SOCKET_TRANSPORTS)];
  const unknown = transports?.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`there is no live transport "${unknown}"; ${didYouMean(unknown, known)}`);
  }
  const given = [...new Set(targets)]
    .filter((url) => !isLocalDrive(url))
    .map((url) => ({ url, transport: parseEndpoint(url).scheme }));
  const countOf = (name: string): number =>
    given.filter(({ transport }) => transport === name).length;
  const own = [...new Set(transports ?? (targets.length > 0 ? ["pcie"] : known))];
  return [
    ...own.filter((name) => countOf(name) === 0).map((name) => ({ label: name, transport: name })),
    ...given.map((each) => ({
      ...each,
      label: countOf(each.transport) > 1 ? each.url : each.transport,
    })),
  ];
}

function* measure(
  { label, transport, url }: Candidate,
  point: Point,
  jobSet: JobSet,
  fill: readonly Job[],
  settings: CompareSettings,
): Task<MeasuredRow[]> {
  const jobs = [...fill, ...jobSet.jobs];
  const cleanUp = new CleanUp(wallClock);
  const own: CompareSettings = {
    ...settings,
    pcap: transport === "pcie" ? undefined : settings.pcap,
    onProgress:
      settings.onProgress &&
      ((progress) =>
        settings.onProgress?.({
          ...progress,
          jobs: progress.jobs.map((job) => `${job} on ${label}`),
        })),
  };
  try {
    const target =
      url ??
      (transport === "pcie"
        ? LOCAL_DRIVE
        : yield* startOwnTarget(transport, jobs, settings, cleanUp));
    return yield* withRun({ ...jobSet, jobs }, { ...own, target }, function* (run) {
      const { phases } = yield* executeRun(liveRunPlatform(own, logTagOf(label, point)), run, own);
      for (const { results } of phases) {
        for (const failure of results.flatMap(({ failures }) => failures))
          settings.onNote?.(`${label}: ${failure}`);
      }
      return phases
        .slice(fill.length)
        .flatMap(({ results }) => mergeResults(results))
        .map((entry) => ({
          ...rowOf(
            { label, transport, job: run.plan.entries[entry.index]!.job.name, point },
            entry.directions,
            entry.failedIos,
          ),
          ...(entry.latencyDepth && { latencyDepth: entry.latencyDepth }),
          // TCP alone is carried by this machine's own stack.
          emulated: transport !== "tcp",
        }));
    });
  } finally {
    yield* cleanUp.run();
  }
}

/** On a thread of its own, as the local drive is, so that both have the same two cores. */
function startOwnTarget(
  scheme: string,
  jobs: readonly Job[],
  settings: CompareSettings,
  cleanUp: CleanUp,
): Task<string> {
  const { poll = false, log = silentLog } = settings;
  const namespaces = namespacesFor(jobs, settings, usableMemoryBytes());
  return startLoopbackTarget({ scheme, namespaces, poll, log }, cleanUp);
}
