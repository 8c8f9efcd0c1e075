import type { Settings } from "./options.js";

/** One figure of a baseline's run. `error` is the model's, as a share of what was measured. */
export interface Reproduced {
  readonly measured: number;
  readonly modelled: number;
  readonly error: number;
}

export interface BaselineReport {
  /** The scenario keys that the fit set. */
  readonly fitted: Settings;
  readonly runs: readonly {
    readonly job: string;
    readonly direction: "read" | "write";
    readonly iops: Reproduced;
    readonly meanUs?: Reproduced;
    readonly p99Us?: Reproduced;
    readonly cpuUsPerIo?: Reproduced;
  }[];
  /** The largest error in IOPS or mean latency, without its sign. */
  readonly worstError: number;
  /** What the compared jobs ask of the drive that the runs do not cover. */
  readonly outside: readonly string[];
}
