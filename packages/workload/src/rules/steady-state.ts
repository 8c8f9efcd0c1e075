import { NS_PER_S } from "@nvmeof/wire";
import type { Slot } from "../engine/slot.js";
import type { Job, SteadyCriterion } from "../jobs/job.js";
import type { Steadiness } from "../results/recorder.js";
import type { Rule, Runner } from "./rule.js";

type Verdict = Omit<Steadiness, "iosPerSecond" | "bytesPerSecond" | "latenciesNs">;

/** The greatest distance from the mean, or the slope of the best line for each second. */
function judge(samples: readonly number[], asked: SteadyCriterion, intervalNs: number): Verdict {
  const mean = samples.reduce((sum, sample) => sum + sample) / samples.length;
  const middle = (samples.length - 1) / 2;
  let [deviation, covariance, variance] = [0, 0, 0];
  samples.forEach((sample, index) => {
    deviation = Math.max(deviation, Math.abs(sample - mean));
    covariance += (index - middle) * (sample - mean);
    variance += (index - middle) ** 2;
  });
  const slope = ((covariance / (variance || 1)) * NS_PER_S) / intervalNs;
  const criterion = (asked.isSlope ? slope : deviation) * (asked.isPercent ? 100 / mean : 1);
  return {
    isAttained: Math.abs(criterion) < asked.limit,
    criterion,
    deviation: asked.isSlope ? 0 : deviation,
    slope: asked.isSlope ? slope : 0,
  };
}

/** `steadystate`: ends the clones of one report entry once their joint rate or latency has settled. */
export class SteadyState {
  readonly #job: Job;
  readonly #criterion: SteadyCriterion;
  readonly #sampleCount: number;
  readonly #runners: Runner[] = [];
  readonly #samples = { iops: [] as number[], bw: [] as number[], lat: [] as number[] };
  #verdict: Verdict = { isAttained: false, criterion: 0, deviation: 0, slope: 0 };
  #fromNs: number | undefined;
  #ios = 0;
  #bytes = 0;
  #clatNs = 0;

  constructor(job: Job, criterion: SteadyCriterion) {
    this.#job = job;
    this.#criterion = criterion;
    this.#sampleCount = Math.floor(job.steadyDurationNs / job.steadyIntervalNs);
  }

  ruleFor(runner: Runner): Rule {
    const isFirst = this.#runners.push(runner) === 1;
    return {
      reaped: (slot, nowNs) => {
        const beginNs = runner.measureFromNs + this.#job.steadyRampNs;
        if (nowNs > beginNs && !this.#verdict.isAttained) this.#count(slot, beginNs, nowNs);
      },
      report: (results) => {
        if (isFirst) results.steadiness = this.#steadiness();
      },
    };
  }

  /** An interval is closed by the first I/O that ends after it. */
  #count({ countedBytes, submittedNs }: Slot, beginNs: number, nowNs: number): void {
    const elapsedNs = nowNs - (this.#fromNs ??= beginNs);
    this.#ios++;
    this.#bytes += countedBytes;
    this.#clatNs += nowNs - submittedNs;
    if (elapsedNs < this.#job.steadyIntervalNs) return;
    const { iops, bw, lat } = this.#samples;
    lat.push(this.#clatNs / this.#ios);
    iops.push((this.#ios * NS_PER_S) / elapsedNs);
    bw.push((this.#bytes * NS_PER_S) / elapsedNs);
    this.#fromNs = nowNs;
    this.#ios = this.#bytes = this.#clatNs = 0;
    if (iops.length < this.#sampleCount) return;
    if (iops.length > this.#sampleCount) for (const samples of [iops, bw, lat]) samples.shift();

    const samples = this.#samples[this.#criterion.measure];
    this.#verdict = judge(samples, this.#criterion, this.#job.steadyIntervalNs);
    if (!this.#verdict.isAttained) return;
    for (const runner of this.#runners) {
      runner.expire(nowNs);
      runner.wakeSoon();
    }
  }

  /** As in fio, intervals that the job did not reach are listed as 0. */
  #steadiness(): Steadiness {
    const padded = (samples: readonly number[]): number[] =>
      Array.from({ length: this.#sampleCount }, (_, index) => samples[index] ?? 0);
    const { iops, bw, lat } = this.#samples;
    return {
      ...this.#verdict,
      iosPerSecond: padded(iops),
      bytesPerSecond: padded(bw),
      latenciesNs: padded(lat),
    };
  }
}
