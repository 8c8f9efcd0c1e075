import type { TargetSpec } from "@nvmeof/config";
import { NvmeTarget, type PagePool } from "@nvmeof/controller";
import { type DeviceBus, PcieDevice } from "@nvmeof/transport-pcie";
import { CleanUp, gather, NvmeofError, type Task } from "@nvmeof/wire";
import { Access } from "./access.js";
import { Emulator } from "./emulation/emulator.js";
import type { Emulation } from "./emulation/hardware-model.js";
import { Faults } from "./faults.js";
import { namespaceProviderOf } from "./host-namespaces.js";
import { Keyring } from "./keyring.js";
import { Listeners } from "./listeners.js";
import { Monitor } from "./monitoring/monitor.js";
import { type Readings, readingsOf } from "./monitoring/readings.js";
import { Namespaces } from "./namespaces.js";
import type { TargetPlatform } from "./platform.js";
import { Referrals } from "./referrals.js";
import type { Saver } from "./saved-state.js";
import { Storage } from "./storage.js";
import { Subsystems } from "./subsystems.js";
import { Turns } from "./turns.js";
import type { Verbs } from "./verb-types.js";
import { type TargetParts, verbsOf } from "./verbs.js";

export interface RunningTarget {
  /** Where it listens now, oldest first, with the ports that were bound. */
  readonly urls: readonly string[];
  /** The NQNs of its subsystems now. */
  readonly subsystems: readonly string[];
  readonly verbs: Verbs;
  readonly monitor: Monitor;
  readings(): Readings;
  /** Gives a subsystem a controller on a PCIe bus, as a drive in a host has. */
  plugIn(subnqn: string, bus: DeviceBus): void;
  /** Waits for the verbs that are under way, drops its hosts, and flushes and closes its stores. */
  close(): Task<void>;
}

/** What a target's starter adds to its options. */
export interface StartExtras {
  /** What the starter has opened for it. The target adds its own, and runs it when it ends. */
  readonly cleanUp?: CleanUp;
  /** Why it may listen only on loopback, if so: its file relies on a protection that it lacks. */
  readonly missedGuard?: string;
  /** The hardware whose timing its hosts are to see. */
  readonly emulation?: Emulation;
  /** Writes what `save` has gathered. A target that has none cannot be saved. */
  readonly save?: Saver;
  /** The last step of the start, which may still fail it. */
  readonly lastStep?: (target: RunningTarget) => Task<void>;
}

/** Ends once every listener accepts. A start that fails has served no host, and changed no image. */
export function* startTargetOn(
  platform: TargetPlatform,
  spec: TargetSpec,
  { cleanUp = new CleanUp(platform.clock), lastStep, ...extras }: StartExtras = {},
): Task<RunningTarget> {
  const parts = partsOf(platform, spec, extras);
  const { target, storage, listeners, access, subsystems, faults } = parts;
  target.isStarting = true;
  cleanUp.add(() => parts.emulator?.close());
  cleanUp.add(() => storage.close());
  cleanUp.add(() => parts.namespaces.settleCaches(target.subsystems));
  cleanUp.add(() => gather(listeners.all.map((each) => each.close())));
  cleanUp.add(() => parts.monitor.close());
  cleanUp.add(() => target.close());
  try {
    for (const listener of spec.listeners) access.checkListener(listener);
    for (const subsystem of spec.subsystems) yield* subsystems.add(subsystem);
    const portIds = spec.listeners.flatMap(({ portId }) => portId ?? []);
    for (const listener of spec.listeners) yield* listeners.add(listener, portIds);
    subsystems.listenerAdded();
    for (const referral of spec.referrals) parts.referrals.add(referral);
    for (const fault of spec.faults) faults.add(fault);
    const running = runningTargetOf(parts, cleanUp, platform.pool);
    if (lastStep) yield* lastStep(running);
    afterVerb(parts);
    access.warnOfStraySecret();
    target.isStarting = false;
    return running;
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

function partsOf(
  platform: TargetPlatform,
  spec: TargetSpec,
  { missedGuard, emulation, save }: StartExtras,
): TargetParts {
  const { clock, punctualClock, log, capacity, firmwareRevision } = platform;
  const keyring = new Keyring(platform, spec.hosts);
  const target = new NvmeTarget({
    ...{ clock, punctualClock, log, capacity, firmwareRevision },
    limits: spec.limits.controller,
    dhchapOf: keyring.dhchapOf,
    keyholders: keyring,
  });
  const storage = new Storage(platform);
  const listeners = new Listeners(target, keyring, platform);
  const namespaces = new Namespaces(storage, clock);
  const access = new Access(target, keyring, listeners, missedGuard);
  const subsystems = new Subsystems(target, listeners, namespaces, access);
  const faults = new Faults(target, listeners, spec.seed);
  const monitor = new Monitor(target, listeners, spec, platform.clockStartUs);
  const emulator = (target.pacer = emulation && new Emulator(platform, emulation));
  const referrals = new Referrals(target.directory);
  return {
    ...{ target, storage, access, listeners, namespaces, subsystems },
    ...{ keyring, referrals, faults, monitor, emulator, save },
  };
}

/** Follows the start, and each verb, that succeeds. */
function afterVerb({ storage, access, monitor }: TargetParts): void {
  monitor.statistics?.foldRemoved();
  storage.commit();
  access.warnOfExposure();
}

function runningTargetOf(parts: TargetParts, cleanUp: CleanUp, pool?: PagePool): RunningTarget {
  const { target, listeners, subsystems } = parts;
  const { clock } = target.settings;
  const turns = new Turns(clock);
  let isClosed = false;
  function* inTurn<Result>(work: () => Task<Result>): Task<Result> {
    if (isClosed) throw new NvmeofError("closed", "the target has been closed");
    return yield* turns.take(function* () {
      const result = yield* work();
      afterVerb(parts);
      return result;
    });
  }
  target.namespaceProvider = pool && namespaceProviderOf(parts.namespaces, pool, inTurn);
  return {
    get urls() {
      return listeners.all.map(({ url }) => url);
    },
    get subsystems() {
      return target.subsystems.map(({ nqn }) => nqn);
    },
    verbs: verbsOf(parts, inTurn),
    monitor: parts.monitor,
    readings: () => readingsOf(parts),
    plugIn(subnqn, bus) {
      const subsystem = subsystems.find(subnqn);
      new PcieDevice(bus, clock, (rings) => target.addMemoryController(subsystem, rings)).start();
    },
    *close() {
      isClosed = true;
      yield* turns.take(() => cleanUp.run());
    },
  };
}
