/** Targets that run on threads of their own, for a host in the same process. */

import { checkTarget, type NamespaceOptions, type TargetSpec } from "@nvmeof/config";
import type { CleanUp, Log, Task } from "@nvmeof/wire";
import { readSecretText } from "../security/secret-text.js";
import { createSharedBuses, type SharedBus } from "../shared-bus.js";
import { startThread } from "../thread.js";

const DRIVE_NQN = "nqn.2026-12.local.nvmeof:pcie";

export interface TargetThreadSettings {
  readonly spec: TargetSpec;
  /** Each gets a controller of the first subsystem. */
  readonly buses: readonly SharedBus[];
  readonly poll: boolean;
}

export interface TargetThread {
  /** Gives the target's URLs. It then runs until its thread is stopped. */
  start(): Task<readonly string[]>;
}

export interface ThreadRequest {
  readonly namespaces: readonly NamespaceOptions[];
  readonly poll: boolean;
  readonly log: Log;
}

function startOnThread(
  settings: TargetThreadSettings,
  log: Log,
  cleanUp: CleanUp,
): Task<readonly string[]> {
  const entry = new URL("../workers/target.js", import.meta.url);
  const thread = startThread<TargetThread>(entry, settings, log);
  cleanUp.add(() => thread.stop());
  return thread.remote.start();
}

/** Starts `pcie://`, and gives the bus of each of its `controllers`. All share the namespaces. */
export function* startLocalDrive(
  { namespaces, controllers, poll, log }: ThreadRequest & { readonly controllers: number },
  cleanUp: CleanUp,
): Task<SharedBus[]> {
  const spec = { ...checkTarget({ nqn: DRIVE_NQN, namespaces }, readSecretText), listeners: [] };
  const buses = createSharedBuses(controllers);
  yield* startOnThread({ spec, buses, poll }, log, cleanUp);
  return buses;
}

/** Starts a target on a free port of loopback, and gives its URL. */
export function* startLoopbackTarget(
  { scheme, namespaces, poll, log }: ThreadRequest & { readonly scheme: string },
  cleanUp: CleanUp,
): Task<string> {
  const spec = checkTarget({ listen: [`${scheme}://127.0.0.1:0`], namespaces }, readSecretText);
  return (yield* startOnThread({ spec, buses: [], poll }, log, cleanUp))[0]!;
}
