import { AsyncEvents, CommandField, FeatureId, Scope, Status } from "@nvmeof/nvme";
import { type ControllerKind, EVERY_KIND, IO_KINDS } from "../controller-kind.js";
import type { Controller } from "../controller.js";
import type { FeatureValues } from "../feature-values.js";
import { dwordFeature, type Feature } from "./feature.js";
import { hostBehavior } from "./host-behavior.js";
import { hostIdentifier } from "./host-identifier.js";
import { reservationPersistence } from "./reservation-persistence.js";
import { writeProtection } from "./write-protection.js";

/** A feature that is one dword, of which only `validBits` may be set. */
const plain = (
  on: readonly ControllerKind[],
  name: "powerManagement" | "interruptCoalescing" | "writeAtomicity",
  validBits: number,
): Feature =>
  dwordFeature({
    on,
    get: (values) => values[name],
    set(values, { command }) {
      if (command.cdw11 & ~validBits) return undefined;
      values[name] = command.cdw11;
      return 0;
    },
  });

/** The same, with a value for each namespace. */
const perNamespace = (
  name: "errorRecoveryByNsid" | "reservationMaskByNsid",
  validBits: number,
): Feature =>
  dwordFeature({
    on: IO_KINDS,
    scope: Scope.namespace,
    get: (values, { command }) => values[name].get(command.nsid) ?? 0,
    set(values, { command: { nsid, cdw11 }, controller }) {
      if (cdw11 & ~validBits) return undefined;
      for (const each of controller.namespaces.named(nsid)) values[name].set(each.nsid, cdw11);
      return 0;
    },
  });

const arbitration = dwordFeature({
  on: IO_KINDS,
  get: (values) => values.arbitration,
  set(values, { command, controller }) {
    values.arbitration = command.cdw11 & ~0xf8;
    controller.arbiter.configure(values.arbitration);
    return 0;
  },
});

/**
 * Threshold Temperature Select (TMPSEL) may name the composite temperature, or all sensors, as there
 * is no other. Threshold Type Select (THSEL) then picks the upper threshold or the lower.
 */
function thresholdOf(cdw11: number): "overTemperature" | "underTemperature" | undefined {
  const sensor = (cdw11 >>> 16) & 0xf;
  if (sensor !== 0 && sensor !== 0xf) return undefined;
  return (["overTemperature", "underTemperature"] as const)[(cdw11 >>> 20) & 3];
}

const temperatureThreshold = dwordFeature({
  on: IO_KINDS,
  get(values, { command }) {
    const threshold = thresholdOf(command.cdw11);
    return threshold && values[threshold];
  },
  set(values, { command, controller }) {
    const threshold = thresholdOf(command.cdw11);
    if (!threshold) return undefined;
    values[threshold] = command.cdw11 & 0xffff;
    if (values.temperatureWarning) controller.events.raise(AsyncEvents.temperature);
    return 0;
  },
});

const volatileWriteCache = dwordFeature({
  on: IO_KINDS,
  get: (values) => Number(values.writeCacheEnabled),
  set(values, { command }) {
    values.writeCacheEnabled = (command.cdw11 & 1) === 1;
    return 0;
  },
});

const queueCounts = (values: FeatureValues): number =>
  (values.submissionQueues - 1) | ((values.completionQueues - 1) << 16);

const queueAllocation = dwordFeature({
  on: IO_KINDS,
  get: queueCounts,
  set(values, { command, controller: { limits } }) {
    const [submission, completion] = [command.cdw11 & 0xffff, command.cdw11 >>> 16];
    if (submission === 0xffff || completion === 0xffff) return undefined;
    if (!values.queuesAllocated) {
      values.submissionQueues = Math.min(submission + 1, limits.maxIoQueues);
      values.completionQueues = Math.min(completion + 1, limits.maxIoQueues);
      values.queuesAllocated = true;
    }
    return queueCounts(values);
  },
});

/** The queues are counted out before any of them is made. */
const numberOfQueues: Feature = {
  ...queueAllocation,
  set(request) {
    if (request.controller.hasIoQueues) request.refuse(Status.commandSequenceError);
    else queueAllocation.set(request);
  },
};

const COALESCING_DISABLED = 1 << 16;

const interruptVector = dwordFeature({
  on: ["memory"],
  get(values, { command, controller }) {
    const vector = command.cdw11 & 0xffff;
    if (vector > controller.limits.maxIoQueues) return undefined;
    return vector | (values.uncoalescedVectors.has(vector) ? COALESCING_DISABLED : 0);
  },
  set(values, { command, controller }) {
    const vector = command.cdw11 & 0xffff;
    if (vector > controller.limits.maxIoQueues) return undefined;
    values.uncoalescedVectors[command.cdw11 & COALESCING_DISABLED ? "add" : "delete"](vector);
    return 0;
  },
});

/** The health warnings, and a notice. */
const IO_EVENTS = 0xff | AsyncEvents.namespacesChanged.enableBit;

/** The events that a host may enable. */
const EVENTS: Record<ControllerKind, number> = {
  discovery: AsyncEvents.discoveryChanged.enableBit,
  message: IO_EVENTS | AsyncEvents.anaChanged.enableBit,
  memory: IO_EVENTS,
};

const asyncEventConfiguration = dwordFeature({
  on: EVERY_KIND,
  get: (values) => values.enabledEvents,
  set(values, { command, controller }) {
    if (command.cdw11 & ~EVENTS[controller.kind]) return undefined;
    values.enabledEvents = command.cdw11;
    return 0;
  },
});

const keepAliveTimer = dwordFeature({
  on: ["discovery", "message"],
  get: (values, { controller }) =>
    values === controller.features ? controller.keepAlive.timeoutMs : 0,
  set(_, { command, controller }) {
    controller.keepAlive.setTimeout(command.cdw11);
    return 0;
  },
});

/**
 * The I/O Command Set Profile picks one of Identify's combinations of command sets by its index.
 * There is only the first. Unless the host has enabled all sets, the choice has no effect.
 */
const commandSetProfile: Feature = {
  on: IO_KINDS,
  scope: Scope.controller,
  get: (request) => request.succeed(0),
  set(request) {
    const index = request.command.cdw11 & 0x1ff;
    if (index === 0 || !request.controller.namespaces.hasAllCommandSets) request.succeed();
    else request.refuse(Status.commandSetCombinationRejected, CommandField.cdw11);
  },
};

/** There is one power state, so only the workload hint can change. */
const WORKLOAD_HINT = 0xe0;

const FEATURES = new Map<number, Feature>([
  [FeatureId.arbitration, arbitration],
  [FeatureId.powerManagement, plain(IO_KINDS, "powerManagement", WORKLOAD_HINT)],
  [FeatureId.temperatureThreshold, temperatureThreshold],
  // The bit above the time limit (DULBE) would make reads of unwritten blocks fail, which is not offered.
  [FeatureId.errorRecovery, perNamespace("errorRecoveryByNsid", 0xffff)],
  [FeatureId.volatileWriteCache, volatileWriteCache],
  [FeatureId.numberOfQueues, numberOfQueues],
  [FeatureId.interruptCoalescing, plain(["memory"], "interruptCoalescing", 0xffff)],
  [FeatureId.interruptVector, interruptVector],
  [FeatureId.writeAtomicity, plain(IO_KINDS, "writeAtomicity", 1)],
  [FeatureId.asyncEventConfiguration, asyncEventConfiguration],
  [FeatureId.keepAliveTimer, keepAliveTimer],
  [FeatureId.hostBehavior, hostBehavior],
  [FeatureId.commandSetProfile, commandSetProfile],
  [FeatureId.hostIdentifier, hostIdentifier],
  [FeatureId.reservationNotificationMask, perNamespace("reservationMaskByNsid", 0b1110)],
  [FeatureId.reservationPersistence, reservationPersistence],
  [FeatureId.writeProtection, writeProtection],
]);

/** The feature that a Feature Identifier (FID) names, if this controller has it. */
export function featureOf({ kind }: Controller, fid: number): Feature | undefined {
  const feature = FEATURES.get(fid);
  return feature?.on.includes(kind) ? feature : undefined;
}
