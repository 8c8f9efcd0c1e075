import { DepthSearch } from "./depth-search.js";
import { Flow } from "./flow.js";
import { latencyLimit, LeastRate } from "./limits.js";
import { type LogBook, logRules } from "./logs.js";
import { LowWater, ThinkTime } from "./pauses.js";
import { RampSize } from "./ramp-size.js";
import type { Rule, Runner } from "./rule.js";
import { SteadyState } from "./steady-state.js";

function shared<T>(byKey: Map<number, T>, key: number, create: () => T): T {
  if (!byKey.has(key)) byKey.set(key, create());
  return byKey.get(key)!;
}

/** Gives the clones of a thread their rules, and keeps what they have in common. */
export class RuleBook {
  readonly #logs: LogBook | undefined;
  readonly #flows = new Map<number, Flow>();
  readonly #ramps = new Map<number, RampSize>();
  readonly #steadyStates = new Map<number, SteadyState>();

  constructor(logs: LogBook | undefined) {
    this.#logs = logs;
  }

  rulesFor(runner: Runner): Rule[] {
    const { job, entry } = runner.clone;
    const { steadyCriterion } = entry.job;
    const rules = this.#logs ? logRules(runner, this.#logs) : [];
    if (job.thinkNs > 0) rules.push(new ThinkTime(runner));
    if (job.lowDepth > 0 && job.lowDepth < job.iodepth)
      rules.push(new LowWater(job.iodepth, job.lowDepth));
    if (job.latencyTarget) rules.push(new DepthSearch(runner, job.latencyTarget));
    if (job.maxLatencyNs.some(Boolean)) rules.push(latencyLimit(runner));
    if ([...job.minBytesPerSecond, ...job.minIosPerSecond].some(Boolean))
      rules.push(new LeastRate(runner));
    if (job.flowWeight > 0)
      rules.push(shared(this.#flows, job.flowId, () => new Flow()).ruleFor(runner));
    if (steadyCriterion) {
      const create = (): SteadyState => new SteadyState(entry.job, steadyCriterion);
      rules.push(shared(this.#steadyStates, entry.index, create).ruleFor(runner));
    }
    // Last, so that no other rule takes the ramp's last I/O for the first that counts.
    if (job.rampBytes > 0)
      rules.push(
        shared(this.#ramps, entry.index, () => new RampSize(job.rampBytes)).ruleFor(runner),
      );
    return rules;
  }
}
