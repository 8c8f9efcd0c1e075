/** What a result says of a scenario's events. */

import type { Bottleneck, GroupOutcome, StageOutcome } from "@nvmeof/simulator";
import { NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { rounded, type Throughput, throughputOf } from "./results.js";

/** The time from one event to the next. Its throughput is that of the state that the run came to. */
export interface Stage extends Throughput {
  /** `start`, or an event such as `fail fabric-b`. */
  readonly event: string;
  /** When it came, from the start of the jobs. */
  readonly seconds: number;
  /** The longest wait of any I/O, and of any read. A write that is in doubt waits longer. */
  readonly stallSeconds: number;
  readonly readStallSeconds: number;
  /** Until no I/O was held up, and all paths that could be were in use. Null if that never came. */
  readonly recoverySeconds: number | null;
  readonly errors: number;
  readonly steady: boolean;
  /** Absent if no I/O completes. */
  readonly bottleneck?: Bottleneck;
  readonly bottleneckAt?: string;
}

/** One short window of a run. */
export interface Moment {
  /** Its start. It lasts until the next one's. */
  readonly seconds: number;
  readonly iops: number;
  readonly p99Us: number;
  /** Only if it was not simulated, and repeats the last window that was. */
  readonly skipped?: true;
}

/** To the microsecond. */
export const inSeconds = (ns: number): number =>
  Math.round(ns / NS_PER_US) / (NS_PER_S / NS_PER_US);

export function stageOf(outcome: StageOutcome): Stage {
  const { event, atNs, stallNs, readStallNs, recoveryNs, errors, settled } = outcome;
  const { directions, isSteady, ios, bottleneck, bottleneckAt } = settled;
  return {
    event,
    seconds: inSeconds(atNs),
    stallSeconds: inSeconds(stallNs),
    readStallSeconds: inSeconds(readStallNs),
    recoverySeconds: recoveryNs === undefined ? null : inSeconds(recoveryNs),
    errors,
    ...throughputOf(directions),
    steady: isSteady,
    ...(ios > 0 && { bottleneck }),
    ...(ios > 0 && bottleneckAt !== undefined && { bottleneckAt }),
  };
}

export function momentOf(moment: NonNullable<GroupOutcome["timeline"]>[number]): Moment {
  const { atNs, iops, p99Ns, isSkipped } = moment;
  const figures = {
    seconds: inSeconds(atNs),
    iops: Math.round(iops),
    p99Us: rounded(p99Ns / NS_PER_US),
  };
  return isSkipped ? { ...figures, skipped: true } : figures;
}
