import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow, ModelledComparison, ModelledRow } from "@nvmeof/api/internal";
import { type Column, formatTable, number } from "./comparison-table.js";
import { counted } from "./counted.js";

const THROUGHPUT: Column<ComparisonRow>[] = [
  { heading: "IOPS", cell: ({ iops }) => number(iops) },
  { heading: "MiB/s", cell: ({ bytesPerSecond }) => number(bytesPerSecond / 2 ** 20) },
  { heading: "mean us", cell: ({ latencyUs }) => number(latencyUs.mean, 1) },
];

const AGAINST_BASELINE: Column<ComparisonRow>[] = [
  {
    heading: "of pcie",
    cell: (row, baseline) => (baseline ? `${number((100 * row.iops) / baseline.iops)}%` : ""),
  },
  {
    heading: "added us",
    cell(row, baseline) {
      const added =
        baseline && Math.round((row.latencyUs.mean - baseline.latencyUs.mean) * 10) / 10;
      return added === undefined ? "" : `${added < 0 ? "-" : "+"}${number(Math.abs(added), 1)}`;
    },
  },
];

function errorColumn(results: readonly ComparisonRow[]): Column<ComparisonRow>[] {
  return results.some(({ errors }) => errors > 0)
    ? [{ heading: "errors", cell: ({ errors }) => number(errors) }]
    : [];
}

function formatMeasured(results: readonly ComparisonRow[]): string[] {
  const p99: Column<ComparisonRow> = {
    heading: "p99 us",
    cell: ({ latencyUs }) => number(latencyUs.p99, 1),
  };
  return [
    formatTable(results, [...THROUGHPUT, p99, ...AGAINST_BASELINE, ...errorColumn(results)]),
    "Measured on this machine: it times the software at both ends, not a network or a drive.",
    "Latency runs from submission to reaping.",
  ];
}

const percentile = (name: "p99" | "p999", heading: string): Column<ModelledRow> => ({
  heading,
  cell: ({ latencyUs, tooFewSamples }) =>
    (tooFewSamples.includes(name) ? "~" : "") + number(latencyUs[name], 1),
});

const COSTS: Column<ModelledRow>[] = [
  ...(["host", "network", "target", "ssd"] as const).map((stage) => ({
    heading: stage,
    cell: ({ breakdownUs }: ModelledRow) => number(breakdownUs[stage], 1),
  })),
  { heading: "host CPU", cell: ({ cpuUsPerIo }) => number(cpuUsPerIo.host, 1) },
  { heading: "target CPU", cell: ({ cpuUsPerIo }) => number(cpuUsPerIo.target, 1) },
  {
    heading: "simulated",
    isText: true,
    cell: ({ ios, simulatedSeconds, steady }) =>
      `${number(ios)} I/Os, ${number(simulatedSeconds * 1000)} ms${steady ? "" : " *"}`,
  },
];

const COUNTERS: Column<ModelledRow>[] = [
  { heading: "drops", cell: ({ counters }) => number(counters.drops) },
  { heading: "retransmits", cell: ({ counters }) => number(counters.retransmits) },
  { heading: "pause frames", cell: ({ counters }) => number(counters.pauseFrames) },
  { heading: "ECN marks", cell: ({ counters }) => number(counters.ecnMarks) },
];

function formatModelled({ results, scenario, seed }: ModelledComparison): string[] {
  const { host, ssd, ethernet, path } = scenario;
  const hardware = [
    counted(host.count, `${host.stack} host`),
    ssd.profile === "none" ? "no drive" : counted(ssd.count, `${ssd.profile} drive`),
    `${ethernet.gbps}G Ethernet`,
    counted(path.switches, "switch", "switches"),
    `${number(path.metres)} m`,
    ...(path.loss > 0 ? [`a loss of ${path.loss}`] : []),
  ];
  const bottleneck: Column<ModelledRow> = {
    heading: "bottleneck",
    isText: true,
    cell: (row) => row.bottleneck,
  };
  const tails = [percentile("p99", "p99 us"), percentile("p999", "p99.9 us")];
  const labelsOf = (rows: readonly ModelledRow[]): string =>
    [...new Set(rows.map(({ label }) => label))].join(", ");
  const uncalibrated = labelsOf(results.filter(({ evidence }) => evidence === "uncalibrated"));
  const troubled = results.filter(({ counters }) =>
    Object.values(counters).some((count) => count > 0),
  );
  return [
    `Modelled, not measured: ${hardware.join(", ")}; seed ${seed}.`,
    formatTable(results, [
      ...THROUGHPUT,
      ...tails,
      ...AGAINST_BASELINE,
      bottleneck,
      ...errorColumn(results),
    ]),
    "Where an I/O's time goes, queueing included, and the CPU that it costs, in us:",
    formatTable(results, COSTS),
    troubled.length > 0 && `What happened in the network:\n${formatTable(troubled, COUNTERS)}`,
    results.some(({ tooFewSamples }) => tooFewSamples.length > 0) &&
      "~ Too few I/Os stand behind this percentile; --ios asks for more.",
    results.some(({ steady }) => !steady) &&
      "* Not steady: the job, --ios or the budget of events ended it first.",
    uncalibrated !== "" &&
      `Uncalibrated (${uncalibrated}): not fitted to measurements of hardware.`,
  ].filter((line) => line !== false);
}

/** Each transport beside the PCIe baseline, job by job. */
export function formatComparison(comparison: Comparison): string {
  const lines =
    comparison.mode === "measured"
      ? formatMeasured(comparison.results)
      : formatModelled(comparison);
  return `${lines.join("\n")}\n`;
}
