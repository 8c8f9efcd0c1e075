import { AsyncEvents, FeatureId } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";

/** Both calls return the completion's dword 0, or undefined if dword 11 is not valid. */
export interface Feature {
  readonly perNamespace?: boolean;
  get?(values: FeatureValues, request: Request): number | undefined;
  set?(values: FeatureValues, request: Request): number | undefined;
}

type PlainValue = "powerManagement" | "interruptCoalescing" | "writeAtomicity" | "enabledEvents";

/** A feature that is one dword, of which only `validBits` may be set. */
const plain = (name: PlainValue, validBits: number): Feature => ({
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
): Feature => ({
  perNamespace: true,
  get: (values, { command }) => values[name].get(command.nsid) ?? 0,
  set(values, { command: { nsid, cdw11 }, controller }) {
    if (cdw11 & ~validBits) return undefined;
    for (const each of controller.namespaces.named(nsid)) values[name].set(each.nsid, cdw11);
    return 0;
  },
});

const arbitration: Feature = {
  get: (values) => values.arbitration,
  set(values, { command, controller }) {
    values.arbitration = command.cdw11 & ~0xf8;
    controller.arbiter.configure(values.arbitration);
    return 0;
  },
};

/** TMPSEL may name the composite temperature, or all sensors; THSEL picks over or under. */
function thresholdOf(cdw11: number): "overTemperature" | "underTemperature" | undefined {
  const sensor = (cdw11 >>> 16) & 0xf;
  if (sensor !== 0 && sensor !== 0xf) return undefined;
  return (["overTemperature", "underTemperature"] as const)[(cdw11 >>> 20) & 3];
}

const temperatureThreshold: Feature = {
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
};

const volatileWriteCache: Feature = {
  get: (values) => Number(values.writeCacheEnabled),
  set(values, { command }) {
    values.writeCacheEnabled = (command.cdw11 & 1) === 1;
    return 0;
  },
};

const queueCounts = (values: FeatureValues): number =>
  (values.submissionQueues - 1) | ((values.completionQueues - 1) << 16);

const numberOfQueues: Feature = {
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
};

const COALESCING_DISABLED = 1 << 16;

const interruptVector: Feature = {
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
};

const keepAliveTimer: Feature = {
  get: (values, { controller }) =>
    values === controller.features ? controller.keepAlive.timeoutMs : 0,
  set(_, { command, controller }) {
    controller.keepAlive.setTimeout(command.cdw11);
    return 0;
  },
};

const reservationPersistence: Feature = {
  perNamespace: true,
  get(values, { command, controller }) {
    const { reservation } = controller.namespaces.get(command.nsid)!;
    return Number(values === controller.features && reservation.persists);
  },
};

type FeatureTable = ReadonlyMap<number, Feature>;

/** The health warnings, and a notice. */
const COMMON_EVENTS = 0xff | AsyncEvents.namespacesChanged.enableBit;
/** There is one power state, so only the workload hint can change. */
const WORKLOAD_HINT = 0xe0;

const COMMON_FEATURES: FeatureTable = new Map([
  [FeatureId.arbitration, arbitration],
  [FeatureId.powerManagement, plain("powerManagement", WORKLOAD_HINT)],
  [FeatureId.temperatureThreshold, temperatureThreshold],
  // Above the time limit lies DULBE, which no namespace here supports.
  [FeatureId.errorRecovery, perNamespace("errorRecoveryByNsid", 0xffff)],
  [FeatureId.volatileWriteCache, volatileWriteCache],
  [FeatureId.numberOfQueues, numberOfQueues],
  [FeatureId.writeAtomicity, plain("writeAtomicity", 1)],
  [FeatureId.reservationNotificationMask, perNamespace("reservationMaskByNsid", 0b1110)],
  [FeatureId.reservationPersistence, reservationPersistence],
]);

const FABRICS_FEATURES: FeatureTable = new Map([
  ...COMMON_FEATURES,
  [
    FeatureId.asyncEventConfiguration,
    plain("enabledEvents", COMMON_EVENTS | AsyncEvents.anaChanged.enableBit),
  ],
  [FeatureId.keepAliveTimer, keepAliveTimer],
  // Its value is data and no dword, so it has handlers of its own.
  [FeatureId.hostBehavior, {}],
]);

const MEMORY_FEATURES: FeatureTable = new Map([
  ...COMMON_FEATURES,
  [FeatureId.asyncEventConfiguration, plain("enabledEvents", COMMON_EVENTS)],
  [FeatureId.interruptCoalescing, plain("interruptCoalescing", 0xffff)],
  [FeatureId.interruptVector, interruptVector],
]);

const DISCOVERY_FEATURES: FeatureTable = new Map([
  [FeatureId.keepAliveTimer, keepAliveTimer],
  [
    FeatureId.asyncEventConfiguration,
    plain("enabledEvents", AsyncEvents.discoveryChanged.enableBit),
  ],
]);

export function featuresOf({ subsystem, attachment }: Controller): FeatureTable {
  if (subsystem.isDiscovery) return DISCOVERY_FEATURES;
  return attachment.model === "message" ? FABRICS_FEATURES : MEMORY_FEATURES;
}
