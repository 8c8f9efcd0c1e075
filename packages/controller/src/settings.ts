import type { ControllerDhchap } from "@nvmeof/authentication";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES } from "@nvmeof/nvme";
import type { Clock, Log } from "@nvmeof/wire";
import type { Capacity } from "./capacity/capacity.js";
import type { Keyholders } from "./host-list.js";

export interface ControllerLimits {
  readonly maxIoQueues: number;
  /** The most entries in one I/O queue. The CAP register gives one less, as MQES counts from zero. */
  readonly maxQueueEntries: number;
  /** The Maximum Data Transfer Size (MDTS), in bytes: a power of two, from two pages up. */
  readonly maxTransferBytes: number;
  /** Commands that one controller has at its stores at once. The rest wait for arbitration. */
  readonly maxActiveCommands: number;
}

export const DEFAULT_LIMITS: ControllerLimits = {
  maxIoQueues: MAX_IO_QUEUES,
  maxQueueEntries: MAX_QUEUE_ENTRIES,
  maxTransferBytes: 1024 * 1024,
  maxActiveCommands: 256,
};

/** What all the controllers of one target share. */
export interface TargetSettings {
  readonly clock: Clock;
  /** For waits that must be true to microseconds, where those of `clock` are not. */
  readonly punctualClock?: Clock;
  readonly log: Log;
  readonly limits: ControllerLimits;
  /** With none, it takes all the peers that come. */
  readonly capacity?: Capacity;
  /** Up to eight characters, for Identify. */
  readonly firmwareRevision: string;
  /** A host that has secrets must authenticate. */
  readonly dhchapOf?: (hostnqn: string) => ControllerDhchap | undefined;
  readonly keyholders?: Keyholders;
}
