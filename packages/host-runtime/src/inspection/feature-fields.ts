/** Each feature's title, the length of its data, and its fields, under nvme-cli's names for them. */

import { FeatureId } from "@nvmeof/nvme";
import { viewOf } from "@nvmeof/wire";
import { bitsOf } from "./page.js";

export interface FeatureField {
  readonly label: string;
  readonly value: number | bigint | string;
  /** More about the value. It has a key of its own in JSON, and follows the value in the text. */
  readonly remark?: { readonly key: string; readonly value: string; readonly text: string };
  /** nvme-cli has a few fields in only one of its forms. */
  readonly only?: "text" | "json";
}

interface Feature {
  readonly title: string;
  /** The bytes of data that go with it, given dword 11 of the command. */
  readonly dataBytes?: (cdw11: number) => number;
  /** `data` has at least `dataBytes(0)` bytes. */
  readonly fields?: (value: number, data: Uint8Array) => FeatureField[];
}

const field = (label: string, value: FeatureField["value"]): FeatureField => ({ label, value });
const truth = (label: string, bit: number): FeatureField => field(label, bit ? "True" : "False");
const enabled = (label: string, bit: number): FeatureField =>
  field(label, bit ? "Enabled" : "Disabled");
const abbreviationIn = (label: string): string => /\((\w+)\)$/.exec(label)![1]!;

function choice(label: string, value: number, words: readonly string[]): FeatureField {
  const [key, word] = [`${abbreviationIn(label)} description`, words[value] ?? "Reserved"];
  return { label, value, remark: { key, value: word, text: `${value} - ${word}` } };
}

/** Rounded as nvme-cli does it. */
const celsiusOf = (kelvins: number): number => kelvins - 273;
export const temperatureText = (kelvins: number): string =>
  `${celsiusOf(kelvins)} °C (${kelvins} K)`;

function temperature(label: string, kelvins: number): FeatureField {
  const key = `${abbreviationIn(label)} kelvin`;
  const remark = { key, value: `${kelvins} K`, text: temperatureText(kelvins) };
  return { label, value: `${celsiusOf(kelvins)} Celsius`, remark };
}

const WORKLOADS = [
  "No Workload",
  "Extended Idle Period with a Burst of Random Writes",
  "Heavy Sequential Writes",
];
const THRESHOLDS = ["Over Temperature Threshold", "Under Temperature Threshold"];
const SENSORS = Array.from({ length: 9 }, (_, number) =>
  number === 0 ? "Composite Temperature" : `Temperature Sensor ${number}`,
);
const PROTECTIONS = [
  "No Write Protect",
  "Write Protect",
  "Write Protect Until Power Cycle",
  "Permanent Write Protect",
];
const NOTICES: readonly (readonly [bit: number, label: string, only?: "text"])[] = [
  [31, "Discovery Log Page Change Notices"],
  [30, "Host Discovery Log Page Change Notification"],
  [29, "AVE Discovery Log Page Change Notification"],
  [28, "Pull Model DDC Request Log Page Change Notification"],
  [27, "Zone Descriptor Changed Notices"],
  [19, "Allocated Namespace Attribute Notices", "text"],
  [18, "Reachability Group"],
  [17, "Reachability Association"],
  [16, "Temperature Threshold Hysteresis Recovery", "text"],
  [15, "Normal NVM Subsystem Shutdown"],
  [14, "Endurance Group Event Aggregate Log Change Notices"],
  [13, "LBA Status Information Notices"],
  [12, "Predictable Latency Event Aggregate Log Change Notices"],
  [11, "Asymmetric Namespace Access Change Notices"],
  [10, "Telemetry Log Notices"],
  [9, "Firmware Activation Notices"],
  [8, "Namespace Attribute Notices"],
];
const notice = (label: string, isOn: number): FeatureField =>
  field(label, isOn ? "Send async event" : "Do not send async event");

export const TIMESTAMP_FEATURE = 0x0e;

const FEATURES: Readonly<Record<number, Feature>> = {
  [FeatureId.arbitration]: {
    title: "Arbitration",
    fields: (value) => [
      field("High Priority Weight (HPW)", bitsOf(value, 31, 24) + 1),
      field("Medium Priority Weight (MPW)", bitsOf(value, 23, 16) + 1),
      field("Low Priority Weight (LPW)", bitsOf(value, 15, 8) + 1),
      field("Arbitration Burst (AB)", (value & 7) === 7 ? "No limit" : String(1 << (value & 7))),
    ],
  },
  [FeatureId.powerManagement]: {
    title: "Power Management",
    fields: (value) => [
      choice("Workload Hint (WH)", bitsOf(value, 7, 5), WORKLOADS),
      field("Power State (PS)", bitsOf(value, 4, 0)),
    ],
  },
  0x03: { title: "LBA Range Type", dataBytes: () => 4096 },
  [FeatureId.temperatureThreshold]: {
    title: "Temperature Threshold",
    fields: (value) => [
      temperature("Temperature Threshold Hysteresis (TMPTHH)", bitsOf(value, 24, 22)),
      choice("Threshold Type Select (THSEL)", bitsOf(value, 21, 20), THRESHOLDS),
      choice("Threshold Temperature Select (TMPSEL)", bitsOf(value, 19, 16), SENSORS),
      temperature("Temperature Threshold (TMPTH)", bitsOf(value, 15, 0)),
    ],
  },
  [FeatureId.errorRecovery]: {
    title: "Error Recovery",
    fields: (value) => [
      enabled("Deallocated or Unwritten Logical Block Error Enable (DULBE)", bitsOf(value, 16)),
      field("Time Limited Error Recovery (TLER)", `${bitsOf(value, 15, 0) * 100} ms`),
    ],
  },
  [FeatureId.volatileWriteCache]: {
    title: "Volatile Write Cache",
    fields: (value) => [enabled("Volatile Write Cache Enable (WCE)", value & 1)],
  },
  [FeatureId.numberOfQueues]: {
    title: "Number of Queues",
    fields: (value) => [
      field("Number of IO Completion Queues Allocated (NCQA)", bitsOf(value, 31, 16) + 1),
      field("Number of IO Submission Queues Allocated (NSQA)", bitsOf(value, 15, 0) + 1),
    ],
  },
  [FeatureId.interruptCoalescing]: {
    title: "Interrupt Coalescing",
    fields: (value) => [
      field("Aggregation Time (TIME)", `${bitsOf(value, 15, 8) * 100} usec`),
      field("Aggregation Threshold (THR)", bitsOf(value, 7, 0) + 1),
    ],
  },
  [FeatureId.interruptVector]: {
    title: "Interrupt Vector Configuration",
    fields: (value) => [
      truth("Coalescing Disable (CD)", bitsOf(value, 16)),
      field("Interrupt Vector (IV)", bitsOf(value, 15, 0)),
    ],
  },
  [FeatureId.writeAtomicity]: {
    title: "Write Atomicity Normal",
    fields: (value) => [truth("Disable Normal (DN)", value & 1)],
  },
  [FeatureId.asyncEventConfiguration]: {
    title: "Async Event Configuration",
    fields: (value) => [
      ...NOTICES.map(([bit, label, only]) => ({ ...notice(label, bitsOf(value, bit)), only })),
      notice("SMART / Health Critical Warnings", bitsOf(value, 7, 0)),
    ],
  },
  0x0c: { title: "Autonomous Power State Transition", dataBytes: () => 256 },
  0x0d: { title: "Host Memory Buffer" },
  [TIMESTAMP_FEATURE]: {
    title: "Timestamp",
    dataBytes: () => 8,
    fields: (_, data) => [
      field("timestamp", BigInt.asUintN(48, viewOf(data).getBigUint64(0, true))),
    ],
  },
  [FeatureId.keepAliveTimer]: {
    title: "Keep Alive Timer",
    fields: (value) => [field("Keep Alive Timeout (KATO) in milliseconds", value)],
  },
  0x10: { title: "Host Controlled Thermal Management" },
  0x11: { title: "Non-Operational Power State Config" },
  0x12: { title: "Read Recovery Level" },
  0x13: { title: "Predictable Latency Mode Config", dataBytes: () => 512 },
  0x14: { title: "Predictable Latency Mode Window" },
  0x15: { title: "LBA Status Interval" },
  [FeatureId.hostBehavior]: {
    title: "Host Behavior",
    dataBytes: () => 512,
    fields: (_, data) => [
      { ...truth("Host Behavior Support", data[0]! & 1), only: "json" },
      truth("Advanced Command Retry Enable (ACRE)", data[0]!),
      truth("Extended Telemetry Data Area 4 Supported (ETDAS)", data[1]!),
      truth("LBA Format Extension Enable (LBAFEE)", data[2]!),
      enabled("Host Dispersed Namespace Support (HDISNS)", data[3]!),
      ...[2, 3, 4].map((format) =>
        truth(`Copy Descriptor Format ${format}h Enable (CDF${format}E)`, bitsOf(data[4]!, format)),
      ),
    ],
  },
  0x17: { title: "Sanitize" },
  0x18: { title: "Endurance Event Group Configuration" },
  [FeatureId.commandSetProfile]: {
    title: "I/O Command Set Profile",
    fields: (value) => [truth("I/O Command Set Profile", value & 1)],
  },
  0x1a: { title: "Spinup Control" },
  0x1d: { title: "Flexible Direct Placement" },
  0x1e: { title: "Flexible Direct Placement Events" },
  0x7d: { title: "Enhanced Controller Metadata", dataBytes: () => 4096 },
  0x7e: { title: "Controller Metadata", dataBytes: () => 4096 },
  0x7f: { title: "Namespace Metadata", dataBytes: () => 4096 },
  0x80: { title: "Software Progress" },
  [FeatureId.hostIdentifier]: {
    title: "Host Identifier",
    // Bit 0 asks for the extended identifier.
    dataBytes: (cdw11) => (cdw11 & 1 ? 16 : 8),
    fields: (_, data) => [field("Host Identifier (HOSTID)", viewOf(data).getBigUint64(0, true))],
  },
  [FeatureId.reservationNotificationMask]: {
    title: "Reservation Notification Mask",
    fields: (value) => [
      truth("Mask Reservation Preempted Notification (RESPRE)", bitsOf(value, 3)),
      truth("Mask Reservation Released Notification (RESREL)", bitsOf(value, 2)),
      truth("Mask Registration Preempted Notification (REGPRE)", bitsOf(value, 1)),
    ],
  },
  [FeatureId.reservationPersistence]: {
    title: "Reservation Persistence",
    fields: (value) => [truth("Persist Through Power Loss (PTPL)", value & 1)],
  },
  [FeatureId.writeProtection]: {
    title: "Namespace Write Protect",
    fields: (value) => [field("Namespace Write Protect", PROTECTIONS[value] ?? "Reserved")],
  },
};

export const featureTitle = (featureId: number): string => FEATURES[featureId]?.title ?? "Unknown";

export const featureDataBytes = (featureId: number, cdw11: number): number =>
  FEATURES[featureId]?.dataBytes?.(cdw11) ?? 0;

export function featureFieldsOf(
  featureId: number,
  value: number,
  data: Uint8Array,
): FeatureField[] {
  if (data.length < featureDataBytes(featureId, 0)) return [];
  return FEATURES[featureId]?.fields?.(value, data) ?? [];
}
