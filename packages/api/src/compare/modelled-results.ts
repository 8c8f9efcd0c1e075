import type { Bottleneck, Counters, GroupOutcome, Resource, Scenario } from "@nvmeof/simulator";
import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import type { Candidate, Settings } from "./options.js";
import { type ComparisonRow, type Latency, rounded, rowOf } from "./results.js";

/** A percentile needs this many samples beyond it to mean much. */
const MIN_TAIL_SAMPLES = 10;
const TAIL_SHARES = { p50: 0.5, p99: 0.01, p999: 0.001 } as const;

export interface ModelledRow extends ComparisonRow {
  /** What the candidate changed in the scenario or the job. */
  readonly set: Settings;
  /** Whether hardware measurements have been checked against this transport's profile. */
  readonly evidence: "calibrated" | "uncalibrated";
  readonly steady: boolean;
  /** A steady estimate, `ios`, the job's own end, or the budget of events. */
  readonly endedBy: GroupOutcome["endedBy"];
  /** The virtual time that the figures cover, without the warm-up. */
  readonly simulatedSeconds: number;
  /** The percentiles that too few I/Os stand behind. */
  readonly tooFewSamples: readonly (keyof Latency)[];
  /** Adds up to the mean latency. */
  readonly breakdownUs: Readonly<Record<"host" | "network" | "target" | "ssd", number>>;
  readonly cpuUsPerIo: { readonly host: number; readonly target: number };
  readonly bottleneck: Bottleneck;
  /** For each resource, the share of the time for which its busiest part was busy. */
  readonly utilisation: Readonly<Record<Resource, number>>;
  readonly counters: Readonly<Counters>;
}

export interface ModelledComparison {
  readonly schema: 1;
  readonly mode: "modelled";
  readonly seed: number;
  /** Every value, defaults included, before any candidate's own. */
  readonly scenario: Scenario;
  readonly results: readonly ModelledRow[];
}

export function modelledRowOf(
  { label, transport, set = {} }: Candidate,
  outcome: GroupOutcome,
): ModelledRow {
  const { name, directions, errors, ios, cpuNs, phaseIos } = outcome;
  const [host = 0, network = 0, target = 0, ssd = 0] = outcome.stagesNs.map((ns) =>
    rounded(ns / NS_PER_US),
  );
  const perIo = (ns: number): number => rounded(ns / (phaseIos || 1) / NS_PER_US);
  const percentiles = Object.keys(TAIL_SHARES) as (keyof typeof TAIL_SHARES)[];
  const shares = Object.entries(outcome.utilisation).map(([resource, share]) => [
    resource,
    rounded(share),
  ]);
  return {
    ...rowOf({ label, transport, job: name }, directions, errors),
    set,
    evidence: "uncalibrated",
    steady: outcome.isSteady,
    endedBy: outcome.endedBy,
    simulatedSeconds: Math.round(outcome.measuredNs) / NS_PER_S,
    tooFewSamples: percentiles.filter((each) => ios * TAIL_SHARES[each] < MIN_TAIL_SAMPLES),
    breakdownUs: { host, network, target, ssd },
    cpuUsPerIo: { host: perIo(cpuNs.host), target: perIo(cpuNs.target) },
    bottleneck: outcome.bottleneck,
    utilisation: Object.fromEntries(shares) as Record<Resource, number>,
    counters: outcome.counters,
  };
}
