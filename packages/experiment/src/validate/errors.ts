/** Sums up how far the model is from published figures. */

import type { Metric } from "@nvmeof/simulator";
import type { Errors, TransportErrors, ValidatedPoint, ValidatedStudy } from "./validation.js";

/** Throughputs and mean latencies, which are what the model answers for. */
const HEADLINE: readonly Metric[] = ["iops", "gbps", "meanUs", "addedUs"];
/** Where the transport decides less of a figure than this, its error is mostly the drive's. */
const FAIR_SHARE = 0.2;
/** What one job's figure may differ by between two runs on one rig. */
const LEAST_GAP = 0.1;

export const isHeadline = ({ metric }: { metric: Metric }): boolean => HEADLINE.includes(metric);

const missesOf = (errors: readonly number[]): number[] =>
  errors.map(Math.abs).sort((a, b) => a - b);

/** Of an even number, the greater of the middle two. */
const medianOf = (sorted: readonly number[]): number => sorted[sorted.length >> 1]!;

export function errorsOf(points: readonly ValidatedPoint[]): Errors | undefined {
  if (points.length === 0) return undefined;
  const fitted = missesOf(points.map(({ error }) => error));
  const leftOut = missesOf(points.map((point) => point.leftOut.error));
  return {
    points: points.length,
    median: medianOf(fitted),
    worst: fitted.at(-1)!,
    leftOutMedian: medianOf(leftOut),
    leftOutWorst: leftOut.at(-1)!,
  };
}

/** Each error as a share of only that part of its figure which the transport decides. */
function ofTransportsPart(points: readonly ValidatedPoint[]): ValidatedPoint[] {
  const scaled = (error: number, share: number): number => Number((error / share).toFixed(3));
  return points
    .filter(({ transportShare }) => transportShare >= FAIR_SHARE)
    .map(({ error, leftOut, transportShare, ...point }) => ({
      ...point,
      transportShare,
      error: scaled(error, transportShare),
      leftOut: { ...leftOut, error: scaled(leftOut.error, transportShare) },
    }));
}

/** For each transport that takes part in the fit. */
export function errorsByTransport(studies: readonly ValidatedStudy[]): TransportErrors[] {
  const all = studies.flatMap(({ rig, points }) => points.map((point) => ({ ...point, rig })));
  const calibrated = all.filter(({ evidence }) => evidence === "calibrated");
  return [...new Set(calibrated.map(({ transport }) => transport))].map((transport) => {
    const own = calibrated.filter((point) => point.transport === transport);
    const headline = own.filter(isHeadline);
    const isWrite = ({ set }: ValidatedPoint): boolean => String(set.rw).includes("write");
    return {
      transport,
      rigs: new Set(headline.map(({ rig }) => rig)).size,
      all: errorsOf(headline),
      reads: errorsOf(headline.filter((point) => !isWrite(point))),
      writes: errorsOf(headline.filter(isWrite)),
      itsPart: errorsOf(ofTransportsPart(headline)),
      p99: errorsOf(own.filter(({ metric }) => metric === "p99Us")),
    };
  });
}

export function orderOf(all: readonly ValidatedPoint[]): ValidatedStudy["order"] {
  const jobOf = ({ set, metric }: ValidatedPoint): string =>
    JSON.stringify([metric, set.rw, set.bs, set.iodepth, set.numjobs]);
  // Figures that a full drive or link makes nearly equal have no order to get right.
  const differ = (a: number, b: number): boolean => Math.abs(Math.log(a / b)) > LEAST_GAP;
  const points = all.filter(isHeadline);
  const agreements = points.flatMap((a, index) =>
    points
      .slice(index + 1)
      .filter((b) => a.transport !== b.transport && jobOf(a) === jobOf(b))
      .filter((b) => differ(a.published, b.published))
      .map((b) => a.published < b.published === a.modelled < b.modelled),
  );
  // A latency over the local drive's is a ranking in itself.
  for (const { metric, published, modelled } of points) {
    if (metric === "addedUs") agreements.push(published > 0 === modelled > 0);
  }
  return { pairs: agreements.length, right: agreements.filter(Boolean).length };
}
