import type { Metric, PublishedRun, Study } from "@nvmeof/simulator";

/** The figures that the model answers for. Tails and CPU time are only shown. */
const HEADLINE: readonly Metric[] = ["iops", "meanUs", "addedUs"];

export interface Estimate {
  readonly modelled: number;
  /** As a share of the published figure; negative if the model is below it. */
  readonly error: number;
}

export interface ValidatedPoint extends Estimate {
  readonly transport: string;
  readonly run: string;
  /** The fio options and scenario keys that repeat it. */
  readonly set: PublishedRun["keys"];
  readonly metric: Metric;
  readonly published: number;
  readonly evidence: "calibrated" | "uncalibrated";
  readonly usedInFit: boolean;
  /** With profiles that were fitted without this study. */
  readonly leftOut: Estimate;
}

/** Over the latency means and IOPS, without their signs. */
export interface Errors {
  readonly points: number;
  readonly median: number;
  readonly worst: number;
  readonly leftOutMedian: number;
  readonly leftOutWorst: number;
}

export interface ValidatedStudy extends Omit<Study, "rig" | "runs"> {
  readonly secondHand: boolean;
  readonly errors: Errors;
  /** Of the pairs of transports that ran one job, how many the model ranks as the study does. */
  readonly order: { readonly pairs: number; readonly right: number };
  readonly points: readonly ValidatedPoint[];
}

export interface Validation {
  readonly schema: 1;
  readonly mode: "modelled";
  readonly errors: Errors;
  readonly studies: readonly ValidatedStudy[];
}

export const isHeadline = ({ metric }: { metric: Metric }): boolean => HEADLINE.includes(metric);

export function errorsOf(all: readonly ValidatedPoint[]): Errors {
  const points = all.filter(isHeadline);
  const [fitted, leftOut] = [points, points.map((point) => point.leftOut)].map((estimates) =>
    estimates.map(({ error }) => Math.abs(error)).sort((a, b) => a - b),
  ) as [number[], number[]];
  const middle = points.length >> 1;
  return {
    points: points.length,
    median: fitted[middle]!,
    worst: fitted.at(-1)!,
    leftOutMedian: leftOut[middle]!,
    leftOutWorst: leftOut.at(-1)!,
  };
}

export function orderOf(all: readonly ValidatedPoint[]): ValidatedStudy["order"] {
  const jobOf = ({ set, metric }: ValidatedPoint): string =>
    JSON.stringify([metric, set.bs, set.iodepth, set.numjobs]);
  const points = all.filter(isHeadline);
  const agreements = points.flatMap((a, index) =>
    points
      .slice(index + 1)
      .filter((b) => a.transport !== b.transport && jobOf(a) === jobOf(b))
      .map((b) => a.published < b.published === a.modelled < b.modelled),
  );
  // A latency over the local drive's is a ranking in itself.
  for (const { metric, published, modelled } of points) {
    if (metric === "addedUs") agreements.push(published > 0 === modelled > 0);
  }
  return { pairs: agreements.length, right: agreements.filter(Boolean).length };
}
