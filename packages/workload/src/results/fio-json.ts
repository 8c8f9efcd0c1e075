// The shape of fio 3.42's JSON output, with its keys in its order.

export interface FioLatency {
  min: number;
  max: number;
  mean: number;
  stddev: number;
  N: number;
  /** Keyed like "99.900000". */
  percentile?: Record<string, number>;
  /** In json+ only: how many samples fell in each bucket, keyed by its value. */
  bins?: Record<string, number>;
}

export interface FioDirection {
  io_bytes: number;
  io_kbytes: number;
  bw_bytes: number;
  /** KiB/s, as are the sampled `bw_` figures. */
  bw: number;
  iops: number;
  /** Milliseconds. */
  runtime: number;
  total_ios: number;
  short_ios: number;
  drop_ios: number;
  slat_ns: FioLatency;
  clat_ns: FioLatency;
  lat_ns: FioLatency;
  bw_min: number;
  bw_max: number;
  /** The share of the group's bandwidth, in percent. */
  bw_agg: number;
  bw_mean: number;
  bw_dev: number;
  bw_samples: number;
  iops_min: number;
  iops_max: number;
  iops_mean: number;
  iops_stddev: number;
  iops_samples: number;
}

/** Percentages of all I/Os, by range. */
export type FioDistribution = Record<string, number>;

export interface FioSteadyState {
  /** The criterion, such as "iops_slope:0.100000%". */
  ss: string;
  /** Seconds. */
  duration: number;
  /** 1 or 0. */
  attained: number;
  criterion: string;
  max_deviation: number;
  slope: number;
  /** A sample for each interval; `bw` is in bytes a second. */
  data: {
    bw_mean: number;
    iops_mean: number;
    /** Only where the criterion is latency. */
    lat_mean?: number;
    lat_ns?: number[];
    iops: number[];
    bw: number[];
  };
}

/** The key of what fio's text shows and its JSON does not. Being a symbol, it is not serialised. */
export const TEXT_DETAILS: unique symbol = Symbol.for("nvmeof.fioTextDetails");

export interface FioJob {
  jobname: string;
  groupid: number;
  /** The Unix time at which measuring began, in milliseconds; 0 if it has not. */
  job_start: number;
  error: number;
  /** Seconds, as is `elapsed`. It is 0 once the job has ended, and while it cannot be told. */
  eta: number;
  elapsed: number;
  "job options"?: Record<string, string>;
  read: FioDirection;
  write: FioDirection;
  trim: FioDirection;
  sync: { total_ios: number; lat_ns: FioLatency };
  /** With `unified_rw_reporting`: the three together. */
  mixed?: FioDirection;
  /** Milliseconds, added up over the clones. */
  job_runtime: number;
  usr_cpu: number;
  sys_cpu: number;
  ctx: number;
  majf: number;
  minf: number;
  iodepth_level: FioDistribution;
  iodepth_submit: FioDistribution;
  iodepth_complete: FioDistribution;
  latency_ns: FioDistribution;
  latency_us: FioDistribution;
  latency_ms: FioDistribution;
  /** With `continue_on_error`. */
  total_err?: number;
  first_error?: number;
  latency_depth: number;
  /** Nanoseconds. */
  latency_target: number;
  latency_target_ns: number;
  latency_percentile: number;
  /** Microseconds. */
  latency_window: number;
  latency_window_us: number;
  desc?: string;
  steadystate?: FioSteadyState;
  /** With `zonemode=zbd`. */
  zone_resets?: number;
  [TEXT_DETAILS]?: {
    cloneCount: number;
    kbBase: number;
    /** Whether `mixed` was asked for in place of the three directions. */
    isOnlyMixed: boolean;
    /** Those to list for a direction that had no I/O. */
    percentiles: readonly number[];
  };
}

export interface FioReport {
  "fio version": string;
  timestamp: number;
  timestamp_ms: number;
  time: string;
  "global options"?: Record<string, string>;
  jobs: FioJob[];
}
