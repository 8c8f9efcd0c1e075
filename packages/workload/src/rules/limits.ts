import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { describeIo } from "../engine/io.js";
import type { Slot } from "../engine/slot.js";
import { Direction, DIRECTION_NAMES, perDirection } from "../jobs/job.js";
import { JobError } from "../results/recorder.js";
import type { Rule, Runner } from "./rule.js";

/** As in fio, a job gets this long to come up to its least rate. */
const SETTLING_NS = 2 * NS_PER_S;

/** `max_latency`: one slow I/O fails the clone. */
export function latencyLimit(runner: Runner): Rule {
  return {
    reaped(slot, nowNs) {
      const limitNs = runner.clone.job.maxLatencyNs[slot.operation as Direction] || Infinity;
      const latencyNs = nowNs - slot.startNs;
      if (latencyNs <= limitNs || nowNs < runner.measureFromNs) return;
      const took = `took ${Math.ceil(latencyNs / NS_PER_US)} us`;
      const problem = `${describeIo(slot)} ${took}, more than max_latency's ${limitNs / NS_PER_US}`;
      runner.fail(JobError.tooSlow, problem, nowNs);
    },
  };
}

/** `rate_min` and `rate_iops_min`: one slow cycle fails the clone. */
export class LeastRate implements Rule {
  readonly #runner: Runner;
  readonly #cycles = perDirection(() => ({ fromNs: -Infinity, ios: 0, bytes: 0 }));

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  reaped({ operation, countedBytes }: Slot, nowNs: number): void {
    const { clone, measureFromNs } = this.#runner;
    const { rateCycleNs, minBytesPerSecond, minIosPerSecond } = clone.job;
    const direction = operation as Direction;
    const cycle = this.#cycles[direction];
    // No write or trim can be sent while the clone reads back, so for them the clock stands still.
    const ownNs =
      direction === Direction.read ? nowNs : nowNs - this.#runner.timesUntil(nowNs).readBackNs;
    const elapsedNs = ownNs - Math.max(cycle.fromNs, measureFromNs + SETTLING_NS);
    if (elapsedNs <= 0) return;
    cycle.ios++;
    cycle.bytes += countedBytes;
    if (elapsedNs < rateCycleNs) return;

    const check = (option: string, least: number, amount: number): void => {
      const rate = Math.round((amount * NS_PER_S) / elapsedNs);
      if (rate >= least) return;
      const problem = `${option}=${least} is not met: ${DIRECTION_NAMES[direction]}s fell to ${rate}`;
      this.#runner.fail(JobError.io, problem, nowNs);
    };
    check("rate_min", minBytesPerSecond[direction], cycle.bytes);
    check("rate_iops_min", minIosPerSecond[direction], cycle.ios);
    Object.assign(cycle, { fromNs: ownNs, ios: 0, bytes: 0 });
  }
}
