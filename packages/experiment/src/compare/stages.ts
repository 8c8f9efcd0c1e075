/** What a result says of a scenario's events. */

import {
  type Bottleneck,
  eventsOf,
  type GroupOutcome,
  type Simulation,
  type StageOutcome,
  topologyFor,
} from "@nvmeof/simulator";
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

/** What became of the events that did not come as the scenario has them. */
export function notesOnEvents(simulation: Simulation, groups: readonly GroupOutcome[]): string[] {
  const drilled = groups.flatMap(({ stages }) => (stages ? [stages] : []));
  const events = drilled.length > 0 ? eventsOf(simulation.scenario, topologyFor(simulation)) : [];
  return drilled.flatMap((stages) =>
    events.slice(0, stages.length).flatMap(({ text, atNs }, index) => {
      const cameNs = stages[index + 1]?.atNs;
      if (cameNs === undefined)
        return `the jobs ended before "${text}"; give them more to do, or it an earlier time`;
      if (atNs === undefined || Math.abs(cameNs - atNs) < NS_PER_US) return [];
      const cause =
        cameNs > atNs
          ? "the event before it waited for the run to settle"
          : "the jobs are too long to simulate until then";
      return `"${text}" came at ${inSeconds(cameNs)} s and not at ${inSeconds(atNs)} s, as ${cause}`;
    }),
  );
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
