import { type Column, type Contenders, type Floors, holdContest } from "./contest.js";
import { removeImages } from "./images.js";
import { Server } from "./processes.js";
import type { Workload } from "./workloads.js";

export interface Table {
  readonly name: string;
  readonly columns: readonly Column[];
  readonly rows: readonly Row[];
}

export interface Row {
  readonly name: string;
  readonly floors?: Floors;
  /** Starts the row's servers, when its turn comes. */
  prepare(): Promise<Contenders>;
}

export function cleanUp(): void {
  Server.stopAll();
  removeImages();
}

/** The row's figures, and the floors that they missed. */
export async function measureRow(
  { columns }: Table,
  row: Row,
  rounds: number,
): Promise<{ cells: string[]; missed: string[] }> {
  try {
    const figures = await holdContest(await row.prepare(), columns, row.floors ?? {}, rounds);
    return {
      cells: figures.map(({ text }) => text),
      missed: figures.flatMap(({ missed }) => missed ?? []),
    };
  } finally {
    cleanUp();
  }
}

export function rowsOf(
  workloads: readonly Workload[],
  prepare: (workload: Workload) => Promise<Contenders>,
  floorsOf?: (workload: Workload) => Floors,
): Row[] {
  return workloads.map((workload) => ({
    name: workload.name,
    floors: floorsOf?.(workload),
    prepare: () => prepare(workload),
  }));
}
