import { createSharedBuses, type SharedBus, startThread } from "@nvmeof/live";
import type { Log } from "@nvmeof/wire";
import type { CleanUp } from "../clean-up.js";
import type { DriveSettings, DriveThread } from "../workers/drive.js";
import { namespaceSpecsOf } from "./namespace-spec.js";
import type { NamespaceOptions } from "./options.js";

export interface DriveRequest {
  readonly namespaces: readonly NamespaceOptions[];
  /** Each has a bus of its own, and all share the namespaces. */
  readonly controllers: number;
  readonly poll: boolean;
  readonly log: Log;
}

/** Starts `pcie://` on a thread of its own, and returns the bus of each controller. */
export async function startLocalDrive(
  request: DriveRequest,
  cleanUp: CleanUp,
): Promise<SharedBus[]> {
  const settings: DriveSettings = {
    namespaces: namespaceSpecsOf(request.namespaces),
    buses: createSharedBuses(request.controllers),
    poll: request.poll,
  };
  const entry = new URL("../workers/drive.js", import.meta.url);
  const thread = startThread<DriveThread>(entry, settings, request.log);
  cleanUp.add(() => thread.stop());
  await thread.remote.powerOn();
  return settings.buses;
}
