import { TRANSPORTS } from "@nvmeof/config";
import {
  type Bottleneck,
  Counters,
  ENOUGH_COMMITS,
  type Findings,
  type GroupOutcome,
  type Resource,
  RESOURCES,
  type Scenario,
} from "@nvmeof/simulator";
import { NS_PER_S, NS_PER_US, NvmeofError } from "@nvmeof/wire";
import type { BaselineMark, BaselineReport } from "./baseline-report.js";
import type { Budget } from "./budget.js";
import { type Case, isFabric } from "./cases.js";
import type { JobSummary } from "./job-summaries.js";
import type { Settings } from "./options.js";
import {
  type ComparisonRow,
  type Latency,
  type Point,
  rounded,
  roundedRate,
  rowOf,
  throughputOf,
} from "./results.js";
import { type RowEvidence, rowEvidenceOf } from "./row-evidence.js";
import { inSeconds, type Moment, momentOf, type Stage, stageOf } from "./stages.js";

/** A percentile needs this many samples beyond it to mean much. */
const MIN_TAIL_SAMPLES = 10;
const TAIL_SHARES = { p50: 0.5, p99: 0.01, p999: 0.001 } as const;
const PERCENTILES = Object.keys(TAIL_SHARES) as (keyof typeof TAIL_SHARES)[];

const thinPercentilesOf = (samples: number): (keyof Latency)[] =>
  PERCENTILES.filter((each) => samples * TAIL_SHARES[each] < MIN_TAIL_SAMPLES);

/** A load at which the search for `maxIops` simulated a row's jobs. */
export interface Load {
  /** Of the group's deepest job. */
  readonly iodepth: number;
  /** Whether a rate limit held it to about these IOPS. */
  readonly paced: boolean;
  readonly iops: number;
  readonly latencyUs: Latency;
  readonly commitLatencyUs?: Latency;
  readonly transportShare?: number;
  readonly met: boolean;
  /** It did not settle, or stopped before its job's first commit. It is then never `met`. */
  readonly unjudged?: true;
}

export type Range = readonly [low: number, high: number];

/** The I/Os that waited out a timeout after a loss. */
export interface Stalls {
  /** How many of the result's `ios` did. */
  readonly ios: number;
  /** How long they took: half of the stalled time is in I/Os that took no longer. */
  readonly typicalUs: number;
  /** If only the start of the jobs had any. They are then not among `ios`, nor in any figure. */
  readonly inWarmUp?: true;
}

export interface ModelledRow extends ComparisonRow, BaselineMark, RowEvidence {
  /** What the candidate changed in the scenario or the job. */
  readonly set: Settings;
  /** What the transport asks of the network. */
  readonly needs: string;
  readonly steady: boolean;
  /** Present if the figures are those of a whole replay, which has no need to be steady. */
  readonly wholeReplay?: true;
  /** Where other seeds' figures will lie, 95% of the time. */
  readonly interval?: { readonly iops: Range; readonly meanUs: Range };
  /** For a job that flushes: a write together with its flush. A budget judges this too. */
  readonly commitLatencyUs?: Latency;
  /** For a job that flushes: how many commits were measured, which may be none. */
  readonly commits?: number;
  /** The figures of `commitLatencyUs` that too few commits stand behind. */
  readonly tooFewCommits?: readonly (keyof Latency)[];
  /** For a job with a rate: what it asks for, over all hosts. */
  readonly offeredIops?: number;
  /** Present if the job gets clearly less than `offeredIops`. */
  readonly fallsBehind?: true;
  /** The latency of the slowest I/O. */
  readonly maxLatencyUs?: number;
  /** Absent if there were none. */
  readonly stalls?: Stalls;
  /** A steady estimate, `ios`, the job's own end, the first event, or the simulation's budget. */
  readonly endedBy: GroupOutcome["endedBy"];
  /** The virtual time that the figures cover, without the warm-up. */
  readonly simulatedSeconds: number;
  /** The percentiles that too few I/Os stand behind. */
  readonly tooFewSamples: readonly (keyof Latency)[];
  /** Adds up to the mean latency. */
  readonly breakdownUs: Readonly<Record<"host" | "network" | "target" | "ssd", number>>;
  readonly cpuUsPerIo: { readonly host: number; readonly target: number };
  readonly bottleneck: Bottleneck;
  /** The link, port or machine that `bottleneck` means, if it is in one place. */
  readonly bottleneckAt?: string;
  /** How many hosts run the job, and the one of them whose I/Os take longest on average. */
  readonly hosts: number;
  readonly worstHost?: {
    readonly name: string;
    readonly iops: number;
    readonly p99Us: number;
    readonly maxUs: number;
  };
  /** For a job of a fixed size, when its last host finishes. */
  readonly completionSeconds?: number;
  /** For each resource, the share of the time for which its busiest part was busy. */
  readonly utilisation: Readonly<Record<Resource, number>>;
  readonly counters: Readonly<Counters>;
  readonly findings: Findings;
  /** With events: one for the start, and one for each event that came. */
  readonly stages?: readonly Stage[];
  readonly timeline?: readonly Moment[];
  /** Why no I/O completed, if none did. Every figure is then 0. */
  readonly collapse?: string;
  /** Whether the job as given meets the budget, and the most IOPS at which any load of it does. */
  readonly budget?: { readonly met: boolean; readonly maxIops: number };
  readonly loads?: readonly Load[];
}

/** A candidate that cannot exist at a point, and so has no result there. */
export interface RuledOut {
  readonly label: string;
  readonly transport: string;
  readonly point: Point;
  readonly reason: string;
}

export interface Shard {
  /** From 1 to `count`. */
  readonly index: number;
  readonly count: number;
  /** The same for all shards of one comparison. */
  readonly comparison: string;
  readonly totalResults: number;
  /** Where each of this shard's results goes among them. */
  readonly places: readonly number[];
  /** How many of its results there are none of, as a job called their phases off. Absent if 0. */
  readonly calledOff?: number;
  /** False if it was interrupted. */
  readonly complete: boolean;
}

export interface ModelledComparison {
  readonly schema: 1;
  readonly mode: "modelled";
  /** Only if it was cut short, so that results are missing. */
  readonly interrupted?: true;
  readonly seed: number;
  /** A command line that gives these results again. */
  readonly command: string;
  /** Every value, defaults included, before any candidate's own. */
  readonly scenario: Scenario;
  /** As the first candidate runs them at the first point. A result from an earlier version lacks them. */
  readonly jobs?: readonly JobSummary[];
  readonly budgetUs?: Budget;
  readonly baseline?: BaselineReport;
  readonly ruledOut?: readonly RuledOut[];
  readonly shard?: Shard;
  readonly results: readonly ModelledRow[];
}

export function modelledRowOf(
  { candidate, point, simulation }: Case,
  outcome: GroupOutcome,
): ModelledRow {
  const { label, transport, set = {} } = candidate;
  const { name, directions, errors, ios, cpuNs } = outcome;
  const { bottleneckAt, worstHost, completionNs, stages, timeline } = outcome;
  const [host = 0, network = 0, target = 0, ssd = 0] = outcome.legsNs.map((ns) =>
    rounded(ns / NS_PER_US),
  );
  const perIo = (ns: number): number => rounded(ns / (ios || 1) / NS_PER_US);
  const shares = Object.entries(outcome.utilisation).map(([resource, share]) => [
    resource,
    rounded(share),
  ]);
  const row = rowOf({ label, transport, job: name, point }, directions, errors);
  const { commitNs, commits, offeredIops, interval, stalls } = outcome;
  const around = (figure: number, [low, high]: Range): Range => [
    roundedRate(figure * low),
    roundedRate(figure * high),
  ];
  return {
    ...row,
    interval: {
      iops: around(row.iops, interval.iops),
      meanUs: around(row.latencyUs.mean, interval.mean),
    },
    ...(commitNs && {
      commitLatencyUs: throughputOf([{ bytes: 0, runtimeNs: 0, latNs: commitNs }]).latencyUs,
    }),
    ...(commits !== undefined && {
      commits,
      tooFewCommits: [
        ...(commits < ENOUGH_COMMITS ? (["mean"] as const) : []),
        ...thinPercentilesOf(commits),
      ],
    }),
    ...(offeredIops !== undefined && { offeredIops: roundedRate(offeredIops) }),
    ...(outcome.fallsBehind && { fallsBehind: true }),
    ...(stalls && {
      stalls: {
        ios: stalls.ios,
        typicalUs: rounded(stalls.typicalNs / NS_PER_US),
        ...(stalls.inWarmUp && { inWarmUp: true }),
      },
    }),
    maxLatencyUs: rounded(outcome.maxNs / NS_PER_US),
    ...(outcome.latencyDepth && { latencyDepth: outcome.latencyDepth }),
    set,
    ...rowEvidenceOf(simulation, outcome),
    needs: TRANSPORTS[simulation.transport].needs,
    steady: outcome.isSteady,
    ...(outcome.isWholeReplay && { wholeReplay: true }),
    endedBy: outcome.endedBy,
    simulatedSeconds: Math.round(outcome.measuredNs) / NS_PER_S,
    tooFewSamples: thinPercentilesOf(ios),
    breakdownUs: { host, network, target, ssd },
    cpuUsPerIo: { host: perIo(cpuNs.host), target: perIo(cpuNs.target) },
    bottleneck: outcome.bottleneck,
    ...(bottleneckAt !== undefined && { bottleneckAt }),
    hosts: outcome.hosts,
    ...(worstHost && {
      worstHost: {
        name: worstHost.name,
        iops: roundedRate(worstHost.iops),
        p99Us: rounded(worstHost.p99Ns / NS_PER_US),
        maxUs: rounded(worstHost.maxNs / NS_PER_US),
      },
    }),
    ...(completionNs !== undefined && { completionSeconds: inSeconds(completionNs) }),
    utilisation: Object.fromEntries(shares) as Record<Resource, number>,
    counters: outcome.counters,
    findings: outcome.findings,
    ...(stages && { stages: stages.map(stageOf), timeline: timeline!.map(momentOf) }),
  };
}

export function collapsedRowOf(given: Case, name: string, collapse: string): ModelledRow {
  const idle = Object.fromEntries(RESOURCES.map((resource) => [resource, 0]));
  const nothing: GroupOutcome = {
    ...{ name, ios: 0, phaseIos: 0, errors: 0, failures: [], directions: [], legsNs: [] },
    ...{ hosts: 0, meanInFlight: 0, maxNs: 0, measuredNs: 0, cpuNs: { host: 0, target: 0 } },
    isSteady: false,
    interval: { iops: [1, 1], mean: [1, 1] },
    endedBy: "budget",
    bottleneck: "loss",
    utilisation: idle as GroupOutcome["utilisation"],
    counters: structuredClone(new Counters()),
    findings: {},
  };
  return { ...modelledRowOf(given, nothing), collapse };
}

/** If no fabric gets anywhere at any point, there is nothing to compare. */
export function checkProgress(results: readonly ModelledRow[]): void {
  const fabrics = results.filter(({ transport }) => isFabric(transport));
  const [first] = fabrics;
  if (first && fabrics.every(({ collapse }) => collapse !== undefined))
    throw new NvmeofError("no-progress", `${first.label}: ${first.collapse!}`);
}
