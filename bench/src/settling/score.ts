/** How well the intervals of a trial's runs hold each other's figures. */

import { simulate, singleJob } from "@nvmeof/simulator";
import type { Trial } from "./trials.js";

export interface Score {
  /** For each interval and each other seed: whether it holds that seed's figure. */
  readonly holdsSeed: boolean[];
  /** For each interval: whether it holds the mean of the other seeds' figures. */
  readonly holdsMean: boolean[];
  /** For each interval: half its width, as a share of its figure. */
  readonly reaches: number[];
  /** For each figure: 1.96 standard deviations of the difference of two seeds, as a share. */
  readonly idealReaches: number[];
  readonly isSteady: boolean[];
  /** For each steady run with no rate: how far IOPS times mean latency is from its depth. */
  readonly littleErrors: number[];
}

interface Estimate {
  readonly figure: number;
  readonly low: number;
  readonly high: number;
}

const meanOf = (values: readonly number[]): number =>
  values.reduce((sum, each) => sum + each, 0) / values.length;

function run({ transport, keys, ios }: Trial, seed: number) {
  const outcome = simulate({ ...singleJob(transport, keys), seed, ios })[0]!;
  const { directions, interval, isSteady } = outcome;
  const totalNs = directions.reduce((sum, { latNs }) => sum + latNs.mean * latNs.count, 0);
  const estimateOf = (figure: number, [low, high]: readonly [number, number]): Estimate => ({
    figure,
    low: figure * low,
    high: figure * high,
  });
  const rate = estimateOf(outcome.ios / directions[0]!.runtimeNs, interval.iops);
  return { rate, latency: estimateOf(totalNs / outcome.ios, interval.mean), isSteady };
}

export function scoreOf(trial: Trial, seeds: number): Score {
  const runs = Array.from({ length: seeds }, (_, index) => run(trial, trial.firstSeed + index));
  const series = [runs.map(({ rate }) => rate), runs.map(({ latency }) => latency)];
  const judged = series.flatMap((all) =>
    all.map((own) => ({
      ...own,
      others: all.filter((each) => each !== own).map(({ figure }) => figure),
      holds: (figure: number): boolean => own.low <= figure && figure <= own.high,
    })),
  );
  const { iodepth = 1, numjobs = 1, "host.count": hosts = 1, rate_iops: rate } = trial.keys;
  const depth = Number(iodepth) * Number(numjobs) * Number(hosts);
  return {
    holdsSeed: judged.flatMap(({ others, holds }) => others.map(holds)),
    holdsMean: judged.map(({ others, holds }) => holds(meanOf(others))),
    reaches: judged.map(({ figure, low, high }) => (high - low) / 2 / figure),
    idealReaches: series.map((all) => {
      const mean = meanOf(all.map(({ figure }) => figure));
      const squares = meanOf(all.map(({ figure }) => (figure / mean - 1) ** 2));
      return 1.96 * Math.sqrt((2 * squares * seeds) / (seeds - 1));
    }),
    isSteady: runs.map(({ isSteady }) => isSteady),
    littleErrors: runs
      .filter(({ isSteady }) => isSteady && rate === undefined)
      .map((each) => Math.abs((each.rate.figure * each.latency.figure) / depth - 1)),
  };
}

export const shareOf = (flags: readonly boolean[]): number => meanOf(flags.map(Number));
