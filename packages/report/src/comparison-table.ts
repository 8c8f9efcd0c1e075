import type { ComparisonRow } from "@nvmeof/api/internal";
import Table from "cli-table3";

export interface Column<Row> {
  readonly heading: string;
  readonly isText?: boolean;
  /** `baseline` is the same job on the local drive, if that is another row. */
  cell(row: Row, baseline: Row | undefined): string;
}

export const number = (value: number, decimals = 0): string =>
  value.toLocaleString("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });

/** Rows come by candidate, each with its jobs in one order; two jobs may share a name. */
function byJob<Row extends ComparisonRow>(results: readonly Row[]): Row[][] {
  const groups = new Map<string, Row[]>();
  const seen = new Map<string, number>();
  for (const row of results) {
    const own = JSON.stringify([row.label, row.job]);
    seen.set(own, (seen.get(own) ?? 0) + 1);
    const key = `${seen.get(own)!} ${row.job}`;
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  return [...groups.values()];
}

/** A table with the candidates of each job together. */
export function formatTable<Row extends ComparisonRow>(
  results: readonly Row[],
  columns: readonly Column<Row>[],
): string {
  const table = new Table({
    head: ["job", "transport", ...columns.map(({ heading }) => heading)],
    colAligns: ["left", "left", ...columns.map(({ isText }) => (isText ? "left" : "right"))],
    style: { head: [], border: [], compact: true },
  });
  for (const rows of byJob(results)) {
    const baseline = rows.find(({ transport, iops }) => transport === "pcie" && iops > 0);
    for (const row of rows) {
      const cells = columns.map((column) =>
        column.cell(row, baseline === row ? undefined : baseline),
      );
      table.push([row === rows[0] ? row.job : "", row.label, ...cells]);
    }
  }
  return table.toString();
}
