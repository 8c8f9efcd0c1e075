import { Capacity, NvmeTarget } from "@nvmeof/controller";
import { CaptureFile, createCaptureFile, startBusyPolling, wallClock } from "@nvmeof/live";
import { type Log, NvmeofError, silentLog } from "@nvmeof/wire";
import { CleanUp } from "../clean-up.js";
import type { Fabric } from "../fabrics/fabric.js";
import { VERSION } from "../version.js";
import { Access } from "./access.js";
import { Faults } from "./faults.js";
import { Listeners } from "./listeners.js";
import { Namespaces } from "./namespaces.js";
import type { TargetOptions } from "./options.js";
import { Storage } from "./storage.js";
import { Subsystems } from "./subsystems.js";
import { checkTarget } from "./target-spec.js";
import type { Target } from "./target.js";
import { ThrottledLog } from "./throttled-log.js";
import { type InTurn, type TargetParts, verbsOf } from "./verbs.js";

export type { Target };

/** What a target's starter adds to its options. */
export interface Surroundings {
  /** A guard that its file relies on and that it lacks, which keeps it on loopback. */
  readonly missedGuard?: string;
  /** The last step of the start, which may still fail it. It resolves to what undoes it at the end. */
  readonly lastStep?: (target: Target, log: Log) => Promise<() => unknown>;
}

/** Resolves once every listener accepts. A start that fails has served no host, and changed no image. */
export async function startTarget(
  options: TargetOptions = {},
  { missedGuard, lastStep }: Surroundings = {},
): Promise<Target> {
  const spec = checkTarget(options);
  const { pcap } = options;
  const log = new ThrottledLog(options.log ?? silentLog);
  const { keyring } = spec;
  const { controller: limits, capacity: capacityLimits, ...transportLimits } = spec.limits;
  const capacity = new Capacity(wallClock, log, capacityLimits);
  const target = new NvmeTarget({
    clock: wallClock,
    log,
    limits,
    capacity,
    firmwareRevision: VERSION,
    dhchapOf: keyring.dhchapOf,
    keyholders: keyring,
  });
  target.isStarting = true;
  const storage = new Storage(log, spec.memoryCapBytes);
  const cleanUp = new CleanUp();
  cleanUp.add(() => log.flush());
  cleanUp.add(() => storage.close());
  let capture: CaptureFile | undefined;
  cleanUp.add(() => capture?.close());
  const shared = new Map<Fabric, unknown>();
  const listeners = new Listeners(target, keyring, () => ({
    ...transportLimits,
    capacity,
    capture,
    log,
    shared,
  }));
  cleanUp.add(() => Promise.all(listeners.all.map((each) => each.close())));
  cleanUp.add(() => target.close());
  const namespaces = new Namespaces(storage);
  const access = new Access(target, keyring, listeners, missedGuard);
  const subsystems = new Subsystems(target, listeners, namespaces, access);
  const faults = new Faults(target, listeners, spec.seed);
  try {
    for (const subsystem of spec.subsystems) await subsystems.add(subsystem);
    // Only now, or a second target on the same images would empty the first one's capture.
    if (pcap !== undefined) {
      createCaptureFile(pcap);
      capture = new CaptureFile(pcap, log);
    }
    for (const listener of spec.listeners) await listeners.add(listener);
    subsystems.listenerAdded();
    for (const fault of spec.faults) faults.add(fault);
    if (options.poll) cleanUp.add(startBusyPolling());
    const settle = (): void => {
      storage.commit();
      access.warnOfExposure();
    };
    const parts = { target, access, listeners, namespaces, subsystems, faults };
    const handle = handleOf(parts, settle, cleanUp);
    if (lastStep) cleanUp.add(await lastStep(handle, log));
    settle();
    access.warnOfStraySecret();
    target.isStarting = false;
    return handle;
  } catch (error) {
    return cleanUp.after(error);
  }
}

/** `settle` follows each verb that succeeds. */
function handleOf(parts: TargetParts, settle: () => void, cleanUp: CleanUp): Target {
  const { target, listeners } = parts;
  let last: Promise<unknown> = Promise.resolve();
  let isClosed = false;
  const inTurn: InTurn = (work) => {
    if (isClosed) return Promise.reject(new NvmeofError("closed", "the target has been closed"));
    const result = last.then(work);
    last = result.then(settle, () => undefined);
    return result;
  };
  return {
    get url() {
      return listeners.all[0]?.url ?? "";
    },
    get urls() {
      return listeners.all.map(({ url }) => url);
    },
    get subsystems() {
      return target.subsystems.map(({ nqn }) => nqn);
    },
    ...verbsOf(parts, inTurn),
    close() {
      isClosed = true;
      return last.then(() => cleanUp.run());
    },
  };
}
