/** What a target that emulates hardware needs of its model. The simulator supplies it. */

/** What one command asks of hardware. */
export interface Demand {
  readonly kind: "read" | "write" | "trim" | "flush" | "copy";
  readonly nsid: number;
  readonly offset: number;
  readonly bytes: number;
  /** For a write or a copy: whether it has Force Unit Access. */
  readonly isDurable: boolean;
  /** For a copy: what it reads, to write it end to end at `offset`. */
  readonly sources?: readonly { readonly offset: number; readonly bytes: number }[];
}

/** Where in the model a real queue's commands are issued. */
export interface Seat {
  /** An index of `hostNames`. */
  readonly host: number;
  /** Wraps around at the host's last core. */
  readonly core: number;
}

export interface ModelledIo extends Demand, Seat {
  /** If the model has run past this, the I/O starts late, and makes up what it can in its drive. */
  readonly submittedNs: number;
  /** It has ended, `lagNs` later than if it had started on time. */
  onModelled(latencyNs: number, lagNs: number, hasFailed: boolean): void;
}

/** Its times are those of its own clock, which moves only in `runTo`. */
export interface HardwareModel {
  readonly hostNames: readonly string[];
  /** The names of the parts that are out of order. */
  readonly failed: string[];
  nowNs(): number;
  /** When it next has something to do, or Infinity. */
  nextDueNs(): number;
  /** Does all that is due by `timeNs`, but stops after `mostSteps`, or once its last I/O has ended. */
  runTo(timeNs: number, mostSteps: number): void;
  submit(io: ModelledIo): void;
  /** Throws if nothing has this name, or if that would change nothing. */
  setFailed(name: string, isFailed: boolean, atNs: number): void;
}

/** What is known of a model before any host has used it. */
export interface ModelFacts {
  readonly transport: string;
  /** Whether measurements of real hardware were fitted with this transport's profile. */
  readonly calibrated: boolean;
  /** The model's median error on rigs that were left out of its fit, or a baseline's if that is more. */
  readonly typicalError: number;
  /** With a baseline: the largest error of the fit to it. */
  readonly baselineError?: number;
  /** The median latency of 4 KiB at depth 1, in the model. */
  readonly unloadedUs: { readonly read: number; readonly write: number };
}

/** What a command takes on its way from a host's application to the target, and back. */
export interface LivePathTimes {
  readonly busyNs: number;
  /** The same for a host that has slept for long, and so is slower to wake. */
  readonly sleepyNs: number;
}

export interface Emulation {
  readonly model: HardwareModel;
  readonly facts: ModelFacts;
  readonly livePath: LivePathTimes;
}
