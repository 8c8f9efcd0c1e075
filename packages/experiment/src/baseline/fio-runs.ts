/** The runs in a file of fio's JSON: which jobs ran together, on what, and what limited them. */

import { groupedBy, NS_PER_S } from "@nvmeof/wire";
import { busyDrivesOf, drivesOf, isNamed, isVolume, placesOf } from "./fio-drives.js";
import { clonesIn, directionsIn, hasFaultyClat, isUnified } from "./fio-figures.js";
import { isBuffered, objectionTo } from "./fio-objections.js";
import { countOf, type Entry, type FioReport, isOn, readFioReports } from "./fio-report.js";
import { type FioJob, nameOf, spins, stackOf, streamsOf } from "./fio-streams.js";
import { type BaselineRun, iopsOf, isLocal, sumOf } from "./run.js";
import type { BaselineSource } from "./sources.js";

/** A clone that uses this share of a core is limited by it. */
const FULL_CORE = 0.92;

export interface LeftOut {
  readonly file: string;
  readonly job: string;
  /** Can follow "as". */
  readonly reason: string;
}

export interface FioRuns {
  readonly runs: readonly BaselineRun[];
  readonly leftOut: readonly LeftOut[];
  /** What was done with a figure, or is in doubt, in the runs that are used. */
  readonly notes: readonly string[];
}

/** Each gives a note, if it holds of any entry of a run that is used. */
const REMARKS: readonly [(entry: Entry) => boolean, string][] = [
  [
    ({ read, write, mixed }) => [read, write, mixed].some(hasFaultyClat),
    "clat is above lat, which is a fault of fio's, so clat and its percentiles are left out",
  ],
  [
    (entry) => spins(entry.options) && Boolean(entry.usr_cpu ?? entry.sys_cpu),
    "a job that polls is busy whatever an I/O costs, so its CPU figure is left out",
  ],
  [isBuffered, "without direct=1, fio may have timed the page cache and not the drive"],
  [
    (entry) => isUnified(entry) && Object.values(directionsIn(entry)).every(Boolean),
    "unified_rw_reporting hides which of reads and writes took the time, so only IOPS are fitted",
  ],
  [
    ({ options }) => [options.bssplit, options.bsrange].some(isOn),
    "I/Os of several sizes are taken as I/Os of their mean size",
  ],
];

const jobsIn = (entries: readonly Entry[]): FioJob[] =>
  groupedBy(entries, (entry) => [entry.client, entry.jobname, entry["job options"]]);

/** The jobs that ran at one time. Clients share a target, but each has local drives of its own. */
function concurrentIn({ entries }: FioReport, source: BaselineSource): FioJob[][] {
  const periods = new Map<string, unknown>();
  const latest = new Map<string, unknown>();
  return groupedBy(entries, ({ client, groupid, options }, index) => {
    const group = groupid ?? -1 - index;
    const key = `${client} ${group}`;
    // Unlike `stonewall`, `new_group` starts a group without waiting for the one before.
    const overlaps = isOn(options.new_group) && !isOn(options.stonewall);
    if (!periods.has(key)) periods.set(key, overlaps ? (latest.get(client) ?? group) : group);
    latest.set(client, periods.get(key));
    return [isLocal(source) && client, periods.get(key), options.wait_for];
  }).map(jobsIn);
}

/** Local jobs that differ, and have no drive in common, are runs of their own. */
function apartByDrive(jobs: readonly FioJob[], source: BaselineSource): (readonly FioJob[])[] {
  const devicesOf = ([{ options }]: FioJob): readonly string[] => placesOf(options, true).devices;
  const parts = groupedBy(jobs, devicesOf);
  const devices = parts.map(([job]) => [...new Set(devicesOf(job))]);
  const areApart =
    devices.every(({ length }) => length > 0) &&
    new Set(devices.flat()).size === devices.flat().length;
  const areAlike = (): boolean => !objectionTo(jobs, source) && streamsOf(jobs, 1).length === 1;
  return isLocal(source) && areApart && !areAlike() ? parts : [jobs];
}

/** Whether `group_reporting` joined other jobs to this one. The JSON has only the first one's options. */
const hidesJobs = (job: FioJob): boolean =>
  job.length === 1 && clonesIn(job) > countOf(job[0].options.numjobs);

/** The drives that the jobs span, or the reason why that cannot be told. */
function drivesUnder(
  jobs: readonly FioJob[],
  report: FioReport,
  source: BaselineSource,
): string[] | string {
  const busy = busyDrivesOf(report.disks, isLocal(source));
  const hiding = jobs.find(hidesJobs)?.[0];
  if (hiding) {
    const { read, write } = directionsIn(hiding);
    const problem = "group_reporting joined jobs whose options the JSON does not show";
    if (read && write && !/^(randrw|rw|readwrite)\b/.test(hiding.options.rw ?? ""))
      return `${problem}, and some read while others wrote`;
    // The hidden jobs are likely to have files of their own if the first has.
    if (["filename", "directory"].some((name) => name in hiding["job options"])) {
      const isAlone = report.entries.every(({ groupid }) => groupid === hiding.groupid);
      const fits =
        isAlone ||
        busy.length === 1 ||
        busy.length === clonesIn([hiding]) / countOf(hiding.options.numjobs);
      return busy.length > 0 && fits ? busy : `${problem}, so its drives cannot be counted`;
    }
  }
  // fio counts only the disks under its own files, so for a report's only run they are the answer.
  const isOnlyRun = jobs.flat().length === report.entries.length;
  const places = jobs.map(([{ options }]) => placesOf(options, isLocal(source)));
  return (
    (isOnlyRun && busy.length > 1 ? busy : drivesOf(places, busy)) ??
    "its files are in several folders, and the JSON does not show how many drives those are on"
  );
}

/** How many cores a list such as `0-3,8` names. */
const coresIn = (list: string): number =>
  sumOf(list.split(","), (range) => {
    const [first = NaN, last = first] = range.split("-").map(Number);
    return last - first + 1;
  });

function cpuOf(
  jobs: readonly FioJob[],
  { streams, hosts }: Pick<BaselineRun, "streams" | "hosts">,
): Pick<BaselineRun, "cpuNs" | "allowedCores" | "isCpuBound"> {
  const lists = new Set(jobs.map(([{ options }]) => options.cpus_allowed));
  const allowed = sumOf([...lists], (list) => (list ? coresIn(list) : NaN));
  const allowedCores = allowed >= 1 && allowed <= 1024 ? Math.round(allowed) : undefined;
  // Each entry's percentage is the mean over its clones.
  const busyOf = (job: FioJob): number =>
    (sumOf(job, ({ usr_cpu = 0, sys_cpu = 0 }) => usr_cpu + sys_cpu) / 100 / job.length) *
    clonesIn(job);
  const busyCores = sumOf(jobs, busyOf);
  const cores = Math.min(sumOf(jobs, clonesIn), hosts * (allowedCores ?? Infinity));
  const isFull = busyCores >= FULL_CORE * cores;
  // A job that has to wait for each I/O, or for its turn, fills a core only by spinning.
  const waits = streams.every(({ iodepth, restraint }) => iodepth === 1 || restraint);
  const spun = jobs.some(([{ options }]) => spins(options) || isOn(options.flow));
  if (busyCores === 0 || spun || (isFull && waits)) return { allowedCores, isCpuBound: false };
  const cpuNs = (busyCores * NS_PER_S) / sumOf(streams, iopsOf);
  return { cpuNs, allowedCores, isCpuBound: isFull };
}

/** A run, or the reason why the jobs are none. */
function runOf(
  jobs: readonly FioJob[],
  report: FioReport,
  source: BaselineSource,
): BaselineRun | string {
  const drives = objectionTo(jobs, source) ?? drivesUnder(jobs, report, source);
  if (typeof drives === "string") return drives;
  const hosts = new Set(jobs.map(([{ client }]) => client)).size;
  const streams = streamsOf(jobs, hosts);
  if (streams.some(({ numjobs }) => !Number.isInteger(numjobs)))
    return "its clients did not all run the same jobs";
  const stack = stackOf(jobs[0]![0].options, streams);
  return {
    ...source,
    stack,
    hosts,
    drives: drives.length,
    driveNames: drives.filter(isNamed),
    streams,
    ...cpuOf(jobs, { streams, hosts }),
  };
}

export function readFioRuns(source: BaselineSource): FioRuns {
  const file = source.path;
  const runs: BaselineRun[] = [];
  const leftOut: LeftOut[] = [];
  const notes = new Set<string>();
  for (const report of readFioReports(source.bytes ? { name: file, bytes: source.bytes } : file)) {
    for (const jobs of concurrentIn(report, source).flatMap((all) => apartByDrive(all, source))) {
      const run = runOf(jobs, report, source);
      if (typeof run === "string") {
        const job = nameOf(jobs.map(([{ jobname }]) => ({ name: jobname })));
        leftOut.push({ file, job, reason: run });
        continue;
      }
      runs.push(run);
      for (const [holds, note] of REMARKS) if (jobs.flat().some(holds)) notes.add(note);
      for (const { name } of report.disks.filter(isVolume))
        notes.add(`${name} is a volume, so the fitted drive stands for all of it`);
    }
  }
  return { runs, leftOut, notes: [...notes] };
}
