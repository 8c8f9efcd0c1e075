/** When a command may be sent again. */

import {
  AnaState,
  type Command,
  Ctratt,
  DataDirection,
  FeatureId,
  HostBehavior,
  type IdentifyController,
  isHarmlessIoOpcode,
  Status,
  STATUS_RETRY_DELAY_SHIFT,
} from "@nvmeof/nvme";
import { NS_PER_MS, type Task } from "@nvmeof/wire";
import { trySetFeature } from "./admin-commands.js";
import { isEmulator } from "./identify.js";
import type { QueuePair } from "./queue-pair.js";
import type { Timers } from "./settings.js";

/** Linux sets no limit, and so goes round for ever if every path fails a command. */
export const MAX_FAILOVERS = 32;

/** The state that each ANA status tells of. */
export const ANA_STATE_BY_STATUS: ReadonlyMap<number, number> = new Map([
  [Status.asymmetricAccessPersistentLoss, AnaState.persistentLoss],
  [Status.asymmetricAccessInaccessible, AnaState.inaccessible],
  [Status.asymmetricAccessTransition, AnaState.change],
]);

/** A controller asks for a pause before a retry only of a host that has said that it can. */
export function* enableRetryDelays(admin: QueuePair, { crdt1 }: IdentifyController): Task<void> {
  if (crdt1)
    yield* trySetFeature(admin, FeatureId.hostBehavior, 0, HostBehavior.encode({ acre: 1 }));
}

/** The pause that a status asks for. Its Command Retry Delay picks one of three, in units of 100 ms. */
export function retryDelayNs(status: number, { crdt1, crdt2, crdt3 }: IdentifyController): number {
  return [0, crdt1, crdt2, crdt3][(status >>> STATUS_RETRY_DELAY_SHIFT) & 3]! * 100 * NS_PER_MS;
}

/**
 * Whether an I/O command could do damage by executing late. One that sends data is taken to write
 * it, and one that fetches data to write nothing. For any other, its descriptor decides.
 */
export function mayChangeData({ direction, opcode }: Command): boolean {
  if (direction === DataDirection.none) return !isHarmlessIoOpcode(opcode);
  return direction !== DataDirection.toHost;
}

/**
 * How long a controller that is out of reach may go on executing commands: until its keep-alive
 * timer has surely run out, and then for its quiesce time. With no such timer, nothing is sure.
 */
export function lingerNs(controller: IdentifyController, timers: Timers): number {
  // A traffic-based timer may take twice its timeout to run out. Ours takes a quarter more at most.
  const isSlow = controller.ctratt & Ctratt.trafficBasedKeepAlive && !isEmulator(controller);
  const periods = isSlow ? 3 : 2;
  return (periods * timers.keepAliveNs || timers.ioTimeoutNs) + quiesceNs(controller);
}

/**
 * Whether a fabric's controller is sure to land no write, once its quiesce time has followed a reset
 * or the closing of its admin queue. Ours sees to that, and one that states such a time has promised
 * it. Linux's target does both while writes are still on their way to its disks.
 */
export function stopsWhenEnded(controller: IdentifyController): boolean {
  return isEmulator(controller) || controller.cqt > 0;
}

export function quiesceNs({ cqt }: IdentifyController): number {
  return cqt * NS_PER_MS;
}
