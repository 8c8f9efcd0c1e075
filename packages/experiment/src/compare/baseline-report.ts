import type { Settings } from "./options.js";

/** A fit is poor if any IOPS or mean latency is further out than this. */
export const GOOD_FIT = 0.1;

/** One figure of a baseline's run. `error` is the model's, as a share of what was measured. */
export interface Reproduced {
  readonly measured: number;
  readonly modelled: number;
  readonly error: number;
}

/** One direction of one job of a run. A comparison from an earlier release has no optional key but the figures. */
export interface BaselineRow {
  readonly job: string;
  readonly direction: "read" | "write";
  readonly transport?: string;
  /** How many drives the run spans. Its IOPS total them all. */
  readonly drives?: number;
  /** What set its pace, where fio's output shows that it was not the drive. */
  readonly limitedBy?: "cpu" | "rate" | "flow" | "thinktime" | "flushes" | "pauses";
  readonly iops: Reproduced;
  readonly meanUs?: Reproduced;
  readonly p99Us?: Reproduced;
  readonly cpuUsPerIo?: Reproduced;
}

export interface BaselineReport {
  /** The scenario keys that the fit set. */
  readonly fitted: Settings;
  readonly runs: readonly BaselineRow[];
  /** The largest error in IOPS or mean latency, without its sign. */
  readonly worstError: number;
  /** What the compared jobs ask of the drive that the runs do not cover. */
  readonly outside: readonly string[];
  /** The runs that were not used. Each reason can follow "as". */
  readonly leftOut?: readonly {
    readonly file: string;
    readonly job: string;
    readonly reason: string;
  }[];
  /** Figures that were set aside, and what the runs leave open. */
  readonly notes?: readonly string[];
}

/** What a result says of the fit that it rests on. */
export interface BaselineMark {
  /** The largest error in IOPS or mean latency among the runs that it rests on. */
  readonly baselineError?: number;
  /** Only if that is over `GOOD_FIT`. */
  readonly poorFit?: true;
}
