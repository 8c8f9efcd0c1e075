/** What the target's metrics are called, and where each finds its samples. */

import {
  type Counter,
  OPERATIONS,
  type Readings,
  type Tallies,
  type Tally,
} from "@nvmeof/target-runtime";
import { NS_PER_S, NS_PER_US, printableJson } from "@nvmeof/wire";
import type { ResultOf } from "../control/control-methods.js";

type Labels = Readonly<Record<string, string | number>>;

export interface Sample {
  readonly labels?: Labels;
  readonly value: number;
  /** A histogram's samples add to its name: `_bucket`, `_sum` or `_count`. */
  readonly suffix?: string;
  /** A bucket's upper bound. */
  readonly le?: number | string;
}

/** One that has no samples is left out of the page. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly type: "counter" | "gauge" | "histogram";
  readonly samples: readonly Sample[];
}

/** The label of all that has no series of its own. */
const OTHER = "other";
const BOUNDS_SECONDS = [
  ...[1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005],
  ...[0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
];
const COUNTS = {
  commands: "I/O commands that have ended",
  bytes: "Bytes of the I/O commands that succeeded",
  errors: "I/O commands that completed with an error",
  unanswered: "I/O commands that ended with no completion",
} as const;

export function familiesOf({
  controllers,
  outstandingIos,
  emulation,
  tallies,
}: Readings): Family[] {
  return [
    {
      name: "nvmeof_controllers",
      help: "Controllers that hosts have now, without those of discovery.",
      type: "gauge",
      samples: [{ value: controllers }],
    },
    {
      name: "nvmeof_outstanding_commands",
      help: "Commands on I/O queues that have arrived and not yet ended.",
      type: "gauge",
      samples: [{ value: outstandingIos }],
    },
    ...(emulation ? emulationFamiliesOf(emulation) : []),
    ...(tallies ? trafficFamiliesOf(tallies) : []),
  ];
}

function emulationFamiliesOf({ total, latest }: ResultOf<"model.fail">): Family[] {
  return [
    {
      name: "nvmeof_emulation_commands_total",
      help: "I/O commands that the model has timed.",
      type: "counter",
      samples: [{ value: total.commands }],
    },
    {
      name: "nvmeof_emulation_lateness_seconds",
      help: "How much later than the model's the completions were, on average, in the last second that had any.",
      type: "gauge",
      samples: [{ value: (latest.lateUs.mean * NS_PER_US) / NS_PER_S }],
    },
    {
      name: "nvmeof_emulation_too_late",
      help: "1 if that is more than 30 microseconds and more than 5% of the modelled latency.",
      type: "gauge",
      samples: [{ value: Number(latest.lateBecause !== undefined) }],
    },
  ];
}

function trafficFamiliesOf(tallies: Tallies): Family[] {
  const { total, namespaces, otherNamespaces, hosts, otherHosts } = tallies;
  return [
    ...rowFamiliesOf("nvmeof", "in all", [[{}, total]]),
    ...rowFamiliesOf("nvmeof_namespace", "by namespace", [
      ...namespaces.map(({ tally, ...labels }): Row => [labels, tally]),
      [{ subsystem: OTHER, nsid: OTHER }, otherNamespaces],
    ]),
    ...rowFamiliesOf("nvmeof_host", "by host", [
      ...hosts.map(({ nqn, tally }): Row => [{ host: hostLabelOf(nqn) }, tally]),
      [{ host: OTHER }, otherHosts],
    ]),
  ];
}

/** A host may call itself anything. In quotes, it can pass neither for `other` nor for no label. */
function hostLabelOf(nqn: string): string {
  return /^nqn\.[!-~]*$/.test(nqn) ? nqn : printableJson(nqn);
}

type Row = readonly [Labels, Tally];

function rowFamiliesOf(prefix: string, scope: string, rows: readonly Row[]): Family[] {
  // Reads and writes start at zero, so that a rate sees their first commands. The rest are rarer.
  const series = rows.flatMap(([labels, { counters }]) =>
    OPERATIONS.map((operation, index) => ({
      labels: { ...labels, operation },
      counter: counters[index]!,
    })).filter(
      ({ labels: { operation }, counter }) =>
        counter.commands > 0 || operation === "read" || operation === "write",
    ),
  );
  const counts = (Object.keys(COUNTS) as (keyof typeof COUNTS)[]).map((key): Family => ({
    name: `${prefix}_${key}_total`,
    help: `${COUNTS[key]}, ${scope}.`,
    type: "counter",
    samples: series.map(({ labels, counter }) => ({ labels, value: counter[key] })),
  }));
  const latency: Family = {
    name: `${prefix}_latency_seconds`,
    help: `Time from an I/O command's arrival to its completion, ${scope}.`,
    type: "histogram",
    samples: series.flatMap(({ labels, counter }) => histogramOf(labels, counter)),
  };
  return [...counts, latency];
}

function histogramOf(labels: Labels, { bins, timed, sumNs }: Counter): Sample[] {
  let [next, below] = [0, 0];
  const buckets = BOUNDS_SECONDS.map((le) => {
    while (next < bins.length && bins[next]![0] <= le * NS_PER_S) below += bins[next++]![1];
    return { suffix: "_bucket", labels, le, value: below };
  });
  return [
    ...buckets,
    { suffix: "_bucket", labels, le: "+Inf", value: timed },
    { suffix: "_sum", labels, value: sumNs / NS_PER_S },
    { suffix: "_count", labels, value: timed },
  ];
}
