import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow } from "@nvmeof/api/internal";
import Table from "cli-table3";

const CAVEAT = [
  "Measured on this machine: it times the software at both ends, not a network or a drive.",
  "Latency runs from submission to reaping.",
].join("\n");

const number = (value: number, decimals = 0): string =>
  value.toLocaleString("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });

function againstBaseline(row: ComparisonRow, baseline: ComparisonRow | undefined): string[] {
  if (!baseline || baseline === row || baseline.iops === 0) return ["", ""];
  const added = row.latencyUs.mean - baseline.latencyUs.mean;
  return [
    `${number((100 * row.iops) / baseline.iops)}%`,
    `${added < 0 ? "" : "+"}${number(added, 1)}`,
  ];
}

/** Rows come by candidate, each with its jobs in one order; two jobs may share a name. */
function byJob(results: readonly ComparisonRow[]): ComparisonRow[][] {
  const groups: ComparisonRow[][] = [];
  const seen = new Map<string, number>();
  for (const row of results) {
    const index = seen.get(row.label) ?? 0;
    seen.set(row.label, index + 1);
    (groups[index] ??= []).push(row);
  }
  return groups;
}

/** A table with each transport beside the PCIe baseline, job by job. */
export function formatComparison({ results }: Comparison): string {
  const hasErrors = results.some(({ errors }) => errors > 0);
  const head = ["job", "transport", "IOPS", "MiB/s", "mean us", "p99 us", "of pcie", "added us"];
  if (hasErrors) head.push("errors");
  const table = new Table({
    head,
    colAligns: head.map((_, column) => (column < 2 ? "left" : "right")),
    style: { head: [], border: [], compact: true },
  });
  for (const rows of byJob(results)) {
    const baseline = rows.find(({ transport }) => transport === "pcie");
    for (const row of rows) {
      table.push([
        row === rows[0] ? row.job : "",
        row.label,
        number(row.iops),
        number(row.bytesPerSecond / 2 ** 20),
        number(row.latencyUs.mean, 1),
        number(row.latencyUs.p99, 1),
        ...againstBaseline(row, baseline),
        ...(hasErrors ? [number(row.errors)] : []),
      ]);
    }
  }
  return `${table.toString()}\n${CAVEAT}\n`;
}
