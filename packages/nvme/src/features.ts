import { defineLayout, u8 } from "@nvmeof/wire";
import { CriticalWarning, LogId } from "./logs.js";

/** Feature Identifier (FID): which setting a Get Features or a Set Features is about. */
export const FeatureId = {
  arbitration: 0x01,
  powerManagement: 0x02,
  temperatureThreshold: 0x04,
  errorRecovery: 0x05,
  volatileWriteCache: 0x06,
  numberOfQueues: 0x07,
  interruptCoalescing: 0x08,
  interruptVector: 0x09,
  writeAtomicity: 0x0a,
  asyncEventConfiguration: 0x0b,
  keepAliveTimer: 0x0f,
  hostBehavior: 0x16,
  commandSetProfile: 0x19,
  hostIdentifier: 0x81,
  reservationNotificationMask: 0x82,
  reservationPersistence: 0x83,
  writeProtection: 0x84,
} as const;

/** Select (SEL): which of a feature's values a Get Features asks for. */
export const FeatureSelect = { current: 0, default: 1, saved: 2, capabilities: 3 } as const;
/** Bits of the answer to a Get Features that selects the feature's capabilities. */
export const FeatureCapability = { namespaceSpecific: 2, changeable: 4 } as const;

/** Of the Namespace Write Protection Config feature's states, the two that a host can leave again. */
export const WriteProtectionState = { none: 0, protected: 1 } as const;

/** The data of the Host Behavior Support feature. */
export const HostBehavior = defineLayout(512, {
  /** Advanced Command Retry Enable: 1 if the host waits as long as a completion asks it to. */
  acre: u8(0),
});

/** What completes an Asynchronous Event Request. */
export interface AsyncEvent {
  /** The class of event: 1 is about health, 2 is a notice, and 6 belongs to an I/O command set. */
  readonly type: number;
  /** Which event of that class it is. */
  readonly information: number;
  /** The log page that says more, and that the host reads to clear the event. */
  readonly logId: number;
  /**
   * Its bit in the Asynchronous Event Configuration feature, or 0 if it is always on. A notice has
   * the same bit in Identify Controller's Optional Asynchronous Events Supported.
   */
  readonly enableBit: number;
}

const healthEvent = (information: number, enableBit: number): AsyncEvent => ({
  type: 1,
  information,
  logId: LogId.health,
  enableBit,
});

export const AsyncEvents = {
  reliability: healthEvent(0x00, CriticalWarning.reliability),
  readOnly: healthEvent(0x00, CriticalWarning.readOnly),
  temperature: healthEvent(0x01, CriticalWarning.temperature),
  spare: healthEvent(0x02, CriticalWarning.spare),
  namespacesChanged: {
    type: 2,
    information: 0x00,
    logId: LogId.changedNamespaces,
    enableBit: 1 << 8,
  },
  anaChanged: { type: 2, information: 0x03, logId: LogId.ana, enableBit: 1 << 11 },
  discoveryChanged: { type: 2, information: 0xf0, logId: LogId.discovery, enableBit: 2 ** 31 },
  reservation: { type: 6, information: 0x00, logId: LogId.reservationNotification, enableBit: 0 },
  sanitizeCompleted: { type: 6, information: 0x01, logId: LogId.sanitize, enableBit: 0 },
} as const satisfies Record<string, AsyncEvent>;

/** In dword 10 of Set Features: the value is to outlast a reset and a loss of power. */
export const SAVE_FEATURE = 2 ** 31;
