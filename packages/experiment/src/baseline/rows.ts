/** Each run beside what the fitted model makes of it. */

import { basename } from "node:path";
import { NS_PER_US } from "@nvmeof/wire";
import type { BaselineRow, Reproduced } from "../compare/baseline-report.js";
import { rounded } from "../compare/results.js";
import { type BaselineRun, kib, type Observation, partsOf, type Stream } from "./run.js";

interface Named {
  readonly run: BaselineRun;
  readonly stream: Stream;
}

/** Ways to tell apart jobs of one name, each tried where those before it were not enough. */
const DETAILS: readonly ((job: Named, index: number) => string)[] = [
  ({ stream: { read, write, numjobs, iodepth } }) =>
    `${kib((read ?? write)!.ioBytes)}, depth ${numjobs > 1 ? `${numjobs} x ` : ""}${iodepth}`,
  ({ stream }) => (stream.isRandom ? "random" : "sequential"),
  ({ run }) => basename(run.path),
  (_, index) => `run ${index + 1}`,
];

/** A row also shows its transport and its direction, so jobs that differ in those may share a name. */
function namesOf(runs: readonly BaselineRun[]): Map<Stream, string> {
  const jobs = runs.flatMap((run) =>
    run.streams.map((stream) => ({ run, stream, details: new Array<string>() })),
  );
  type Job = (typeof jobs)[number];
  const nameOf = ({ stream, details }: Job): string =>
    details.length > 0 ? `${stream.name} (${details.join(", ")})` : stream.name;
  const clash = (a: Job, b: Job): boolean =>
    nameOf(a) === nameOf(b) &&
    a.run.transport === b.run.transport &&
    Boolean((a.stream.read && b.stream.read) ?? (a.stream.write && b.stream.write));
  for (const detailOf of DETAILS) {
    const details = jobs.map(detailOf);
    const helped = jobs.map((job, i) =>
      jobs.some((other, j) => details[i] !== details[j] && clash(job, other)),
    );
    jobs.forEach((job, i) => helped[i] && job.details.push(details[i]!));
  }
  return new Map(jobs.map((job) => [job.stream, nameOf(job)]));
}

function reproduced(measured: number, modelled: number): Reproduced {
  const error = rounded(modelled / measured - 1) || 0;
  return { measured: rounded(measured), modelled: rounded(modelled), error };
}

const inUs = (key: string, measuredNs?: number, modelledNs = 0): object =>
  measuredNs ? { [key]: reproduced(measuredNs / NS_PER_US, modelledNs / NS_PER_US) } : {};

export function rowsOf(
  runs: readonly BaselineRun[],
  models: readonly Observation[],
): BaselineRow[] {
  const names = namesOf(runs);
  return runs.flatMap((run, index) =>
    partsOf(run).map(({ stream, direction, iops, meanNs, p99Ns }) => {
      const model = models[index]!;
      const modelled = model.streams[run.streams.indexOf(stream)]![direction]!;
      const limitedBy = stream.restraint ?? (run.isCpuBound ? "cpu" : undefined);
      return {
        ...{ job: names.get(stream)!, direction, transport: run.transport, drives: run.drives },
        ...(limitedBy && { limitedBy }),
        iops: reproduced(iops, modelled.iops),
        ...inUs("meanUs", meanNs, modelled.meanNs),
        ...inUs("p99Us", p99Ns, modelled.p99Ns),
        ...inUs("cpuUsPerIo", run.cpuNs, model.cpuNs),
      };
    }),
  );
}

export const worstErrorOf = (rows: readonly BaselineRow[]): number =>
  Math.max(...rows.flatMap(({ iops, meanUs }) => [iops.error, meanUs?.error ?? 0]).map(Math.abs));
