/** fio's JSON, in each of its shapes, as one list of entries for each report. */

import { fileNameOf, findOption, type HeldFile } from "@nvmeof/workload";
import { z } from "zod";
import { checkShape, readJsonObjects } from "../compare/user-file.js";

export const FIX = 'give the output of "fio --output-format=json"';
/** Two reports whose jobs began within this many seconds of each other are of one start of fio. */
const SAME_START_SECONDS = 2;

const figure = z.number().min(0).max(1e20).optional();
const TIMES = z.object({ mean: figure, percentile: z.record(z.string(), z.number()).optional() });
const times = TIMES.optional();
const DIRECTION = z.object({
  ...{ iops: figure, bw: figure, bw_bytes: figure, total_ios: figure, runtime: figure },
  // fio 2 counts microseconds, under the shorter names.
  ...{ lat_ns: times, clat_ns: times, slat_ns: times, lat: times, clat: times, slat: times },
});
const direction = DIRECTION.optional();
const OPTIONS = z.record(z.string(), z.coerce.string()).default({});
const JOB = z.object({
  ...{ jobname: z.coerce.string().default("job"), groupid: z.number().optional() },
  ...{ error: z.number().default(0), "job options": OPTIONS, elapsed: figure },
  ...{ usr_cpu: figure, sys_cpu: figure, job_runtime: figure },
  // `unified_rw_reporting` gives `mixed`, beside the other three or in their place.
  ...{ read: direction, write: direction, trim: direction, mixed: direction },
  ...{ hostname: z.string().optional(), port: figure },
});
const DISK = z.looseObject({ name: z.string(), read_ios: figure, write_ios: figure });
const COMMON = {
  timestamp: figure,
  // With several clients, newer versions list each one's.
  "global options": z.union([z.array(OPTIONS), OPTIONS]).default({}),
  disk_util: z.array(DISK).default([]),
};
const OWN_REPORT = z.object({ ...COMMON, jobs: z.array(JOB) });
const CLIENTS_REPORT = z
  .object({ ...COMMON, client_stats: z.array(JOB) })
  .transform(({ client_stats: jobs, ...rest }) => ({ ...rest, jobs }));

export type FioTimes = z.infer<typeof TIMES>;
export type FioDirection = z.infer<typeof DIRECTION>;
export type FioDisk = z.infer<typeof DISK>;
export type Options = Readonly<Partial<Record<string, string>>>;
type Report = z.infer<typeof OWN_REPORT>;

/** One clone, or with `group_reporting` a whole group. */
export interface Entry extends z.infer<typeof JOB> {
  /** Its own and the global ones, each under its canonical name. */
  readonly options: Options;
  /** The server of `fio --client` that ran it. */
  readonly client: string;
}

export interface FioReport {
  readonly entries: readonly Entry[];
  /** What the kernel counted over all the report's runs. */
  readonly disks: readonly FioDisk[];
}

export const isOn = (text?: string): boolean => text !== undefined && !/^[0,]+$/.test(text);

export const countOf = (text = ""): number => Math.min(Math.max(parseInt(text) || 1, 1), 65_535);

/** `--status-interval` prints the running totals again and again, and only the last report is whole. */
function isSuperseded(report: Report, next: Report | undefined): boolean {
  const [job, later] = [report.jobs[0], next?.jobs[0]];
  if (!job?.elapsed || !later?.elapsed || !report.timestamp || !next?.timestamp) return false;
  const setUpOf = (each: Report): string =>
    JSON.stringify([each["global options"], each.jobs[0]!.jobname, each.jobs[0]!["job options"]]);
  const apartSeconds = next.timestamp - later.elapsed - (report.timestamp - job.elapsed);
  return setUpOf(report) === setUpOf(next) && Math.abs(apartSeconds) <= SAME_START_SECONDS;
}

function entriesOf({ jobs, "global options": global }: Report): Entry[] {
  const lists = [global].flat();
  // This entry adds up the others, across their groups.
  const own = jobs.filter(({ jobname }) => jobname !== "All clients" || jobs.length === 1);
  return own.map((job) => {
    const shared = lists.find(({ hostname }) => hostname === job.hostname) ?? lists[0];
    const options = Object.entries({ ...shared, ...job["job options"] }).map(
      ([name, value]): [string, string] => [findOption(name)?.name ?? name, value],
    );
    const client = job.hostname === undefined ? "" : `${job.hostname}:${job.port ?? ""}`;
    return { ...job, options: Object.fromEntries(options), client };
  });
}

/** fio repeats the key of a `filename` that is given again, and adds its files. Old versions may print `nan`. */
const mended = (json: string): string =>
  json
    .replace(/("filename"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*)+"filename"\s*:\s*"/g, (lines) =>
      lines.replace(/"\s*,\s*"filename"\s*:\s*"/g, ":"),
    )
    .replace(/(?<=" ?: ?)-?(nan|inf)(?=\s*[,}])/g, "0");

export function readFioReports(file: string | HeldFile): FioReport[] {
  const path = fileNameOf(file);
  const objects = readJsonObjects("the baseline", file, FIX, mended) as object[];
  // A log may hold other programs' JSON too.
  const fios = objects.filter((object) => "jobs" in object || "client_stats" in object);
  const reports = (fios.length > 0 ? fios : objects).map((object) =>
    checkShape<Report>("client_stats" in object ? CLIENTS_REPORT : OWN_REPORT, object, path, FIX),
  );
  return reports
    .filter((report, index) => !isSuperseded(report, reports[index + 1]))
    .map((report) => ({ entries: entriesOf(report), disks: report.disk_util }));
}
