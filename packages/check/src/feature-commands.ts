/** Get Features and Set Features, for the checks of features and of the events that they cause. */

import { AdminOpcode, FeatureId, NWPC_WRITE_PROTECT, WriteProtectionState } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { type Disk, openDisk, unwritable } from "./disk.js";
import type { Probe } from "./probe.js";
import type { ProbeController } from "./probe-controller.js";
import { type Reply, succeeded } from "./probe-queue.js";

/** Gives the completion, whatever the status. `select` is a `FeatureSelect`. */
export function getFeature(
  { admin }: ProbeController,
  fid: number,
  { nsid = 0, select = 0 } = {},
): Task<Reply> {
  return admin.send({ opcode: AdminOpcode.getFeatures, nsid, cdw10: fid | (select << 8) });
}

/** Gives the completion, whatever the status. The value is never saved. */
export function setFeature(
  { admin }: ProbeController,
  fid: number,
  cdw11: number,
  nsid = 0,
): Task<Reply> {
  return admin.send({ opcode: AdminOpcode.setFeatures, nsid, cdw10: fid, cdw11 });
}

/** Gives a feature's value, and sees to it that the feature has that value again when the check ends. */
export function* keepFeature(
  probe: Probe,
  controller: ProbeController,
  fid: number,
  nsid = 0,
): Task<number> {
  const { dw0 } = succeeded(yield* getFeature(controller, fid, { nsid }));
  probe.undo(`set feature ${fid} back to ${dw0}`, function* (fresh) {
    // A feature that belongs to one controller has ended with it, and a new one finds no change.
    const next = yield* fresh.controller();
    if (succeeded(yield* getFeature(next, fid, { nsid })).dw0 === dw0) return;
    succeeded(yield* setFeature(next, fid, dw0, nsid));
  });
  return dw0;
}

/** A namespace that the host may write protect. Skips the check if there is none. */
export function* openProtectable(probe: Probe): Task<Disk> {
  const controller = yield* probe.controller();
  if (!(controller.identity.nwpc & NWPC_WRITE_PROTECT)) {
    probe.skip("the controller has no Namespace Write Protection");
  }
  return yield* openDisk(probe, controller, unwritable);
}

/** Only after `keepFeature`. It never asks for a state that a host cannot leave again. */
export function* setWriteProtection({ controller, nsid }: Disk, isOn: boolean): Task<Reply> {
  const state = isOn ? WriteProtectionState.protected : WriteProtectionState.none;
  return succeeded(yield* setFeature(controller, FeatureId.writeProtection, state, nsid));
}
