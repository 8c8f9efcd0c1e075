import type { EmulationStatus } from "../emulation/status.js";
import type { TargetParts } from "../verbs.js";
import type { Tallies } from "./statistics.js";

/** A target's figures at one moment. They cost far less than its status, which describes every part. */
export interface Readings {
  /** Without discovery's. */
  readonly controllers: number;
  /** The commands on I/O queues that have arrived and not yet ended. */
  readonly outstandingIos: number;
  readonly tallies: Tallies | undefined;
  readonly emulation: EmulationStatus | undefined;
}

export function readingsOf({ target, monitor, emulator }: TargetParts): Readings {
  const controllers = target.controllers.filter(({ subsystem }) => !subsystem.isDiscovery);
  const ioQueues = controllers
    .flatMap(({ queues }) => [...queues.values()])
    .filter(({ qid }) => qid > 0);
  return {
    controllers: controllers.length,
    outstandingIos: ioQueues.reduce((sum, { outstanding }) => sum + outstanding, 0),
    tallies: monitor.statistics?.tallies(),
    emulation: emulator?.describe(),
  };
}
