import type { Metric, PublishedRun, Study } from "@nvmeof/simulator";

export interface Estimate {
  readonly modelled: number;
  /** As a share of the published figure; negative if the model is below it. */
  readonly error: number;
}

export interface ValidatedPoint extends Estimate {
  readonly transport: string;
  readonly run: string;
  /** The fio options and scenario keys that repeat it. */
  readonly set: PublishedRun["keys"];
  readonly metric: Metric;
  readonly published: number;
  readonly evidence: "calibrated" | "uncalibrated";
  readonly usedInFit: boolean;
  /** The share of the run's result that the transport decides, and not the drive or the link. */
  readonly transportShare: number;
  /** With profiles that were fitted without any study of this rig. */
  readonly leftOut: Estimate;
}

/** Without their signs. */
export interface Errors {
  readonly points: number;
  readonly median: number;
  readonly worst: number;
  readonly leftOutMedian: number;
  readonly leftOutWorst: number;
}

/** All but `p99` are of throughputs and mean latencies. Each is absent if no study has such a figure. */
export interface TransportErrors {
  readonly transport: string;
  readonly rigs: number;
  readonly all?: Errors;
  readonly reads?: Errors;
  readonly writes?: Errors;
  /** As a share of only the part that the transport decides, where that is a fifth or more. */
  readonly itsPart?: Errors;
  readonly p99?: Errors;
}

export interface ValidatedStudy extends Omit<Study, "rig" | "runs" | "sameRigAs" | "isRough"> {
  /** The id of the first study of these machines. */
  readonly rig: string;
  readonly secondHand: boolean;
  /** Of its throughputs and mean latencies, if it has any. */
  readonly errors?: Errors;
  /** Of the pairs of transports that ran one job, how many the model ranks as the study does. */
  readonly order: { readonly pairs: number; readonly right: number };
  readonly points: readonly ValidatedPoint[];
}

export interface Validation {
  readonly schema: 1;
  readonly mode: "modelled";
  /** Of all throughputs and mean latencies, and of those over a fabric. */
  readonly errors?: Errors;
  readonly fabrics?: Errors;
  readonly transports: readonly TransportErrors[];
  readonly studies: readonly ValidatedStudy[];
}
