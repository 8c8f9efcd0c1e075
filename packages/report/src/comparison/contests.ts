import type { ComparisonRow, ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";

/** The candidates' rows for one job at one point. */
export interface Contest<Row = ModelledRow> {
  readonly job: string;
  readonly point: ComparisonRow["point"];
  readonly rows: readonly Row[];
  /** The local drive's, if it took part. */
  readonly local: Row | undefined;
}

/** For each job, its contest at each point. Two jobs may share a name, so their order counts too. */
export function contestsByJob<Row extends ComparisonRow>(
  results: readonly Row[],
): Contest<Row>[][] {
  const namesakes = groupedBy(results, ({ label, point, job }) => [label, point, job]);
  const places = new Map(namesakes.flatMap((rows) => rows.map((row, place) => [row, place])));
  return groupedBy(results, (row) => [row.job, places.get(row)]).map((ofJob) =>
    groupedBy(ofJob, ({ point }) => point).map((rows) => ({
      job: rows[0].job,
      point: rows[0].point,
      rows,
      local: rows.find(({ transport, iops }) => transport === "pcie" && iops > 0),
    })),
  );
}

export const isModelled = (row: ComparisonRow): row is ModelledRow => "evidence" in row;

export const isUncalibrated = (row: ComparisonRow): boolean =>
  isModelled(row) && row.evidence === "uncalibrated";

/** A row's label where there is no room for the word. */
export const markedLabel = (row: ComparisonRow): string =>
  isUncalibrated(row) ? `${row.label} †` : row.label;

/** The hosts of the `host` section are there only if they have jobs that no group runs. */
export function hostCountOf({ scenario: { host, groups }, results }: ModelledComparison): number {
  if (!groups) return host.count;
  const own = Object.values(groups);
  const isClaimed = ({ job }: ModelledRow): boolean =>
    own.some(({ jobs }) => jobs?.includes(job) ?? true);
  return own.reduce((sum, { count = 1 }) => sum + count, results.every(isClaimed) ? 0 : host.count);
}

/** A row that has no target, and so no fabric. */
export const isLocal = ({ ios, cpuUsPerIo, breakdownUs }: ModelledRow): boolean =>
  ios > 0 && cpuUsPerIo.target === 0 && breakdownUs.network === 0;

/** The fabrics that completed I/O, or the local rows if there is nothing else. */
export function contendersIn({ rows }: Contest): ModelledRow[] {
  return rows.filter((row) => row.ios > 0 && (!isLocal(row) || rows.every(isLocal)));
}

/** Its figures are neither steady nor those of a whole replay. */
export const endedEarly = ({ steady, wholeReplay }: ModelledRow): boolean =>
  !steady && !wholeReplay;

/** The simulation's budget ran out while the figures were still moving, so they may be far out. */
export const isUnsettled = ({ ios, steady, endedBy }: ModelledRow): boolean =>
  ios > 0 && !steady && endedBy === "budget";

/** A measured fabric whose adapters' work was done by our own software. */
export const isEmulatedFabric = (row: ComparisonRow): boolean =>
  "emulated" in row && row.emulated === true && row.transport !== "pcie";
