/** What `--human-readable` says of the bits of Identify's fields. */

import { bitsOf } from "@nvmeof/host-runtime/inspection";
import { hex } from "./notation.js";

type Meaning = readonly [high: number, low: number, describe: (value: number) => string];
export type Meanings = Readonly<Record<string, readonly Meaning[] | undefined>>;

/** Things that are supported or not, a bit each from `low` up. An empty name skips a bit. */
const offers = (low: number, ...names: string[]): Meaning[] =>
  names.flatMap((name, index): Meaning[] =>
    name ? [[low + index, low + index, (bit) => `${name} ${bit ? "" : "Not "}Supported`]] : [],
  );
/** Bits whose every value has its own words, from 0 up. */
const words = (high: number, low: number, ...all: string[]): Meaning => [
  high,
  low,
  (value) => all[value] ?? "Reserved",
];
const count = (high: number, low: number, name: string): Meaning => [high, low, () => name];
const entrySizes = (queue: string): Meaning[] => [
  [3, 0, (power) => `Min ${queue} Entry Size (${2 ** power})`],
  [7, 4, (power) => `Max ${queue} Entry Size (${2 ** power})`],
];

// prettier-ignore
export const CONTROLLER_MEANINGS: Meanings = {
  cmic: [
    words(0, 0, "Single Port", "Multi Port"), words(1, 1, "Single Controller", "Multi Controller"),
    words(2, 2, "PCI", "SR-IOV"), words(3, 3, "ANA not supported", "ANA supported"),
  ],
  oaes: [
    ...offers(8, "Namespace Attribute Changed Event", "Firmware Activation Notices", "",
      "Asymmetric Namespace Access Change Notices", "Predictable Latency Event Notices",
      "LBA Status Information Notices", "Endurance Group Event Notices", "Normal NSS Shutdown Event"),
    ...offers(27, "Zone Descriptor Changed Notices"), ...offers(31, "Discovery Log Change Notice"),
  ],
  ctratt: offers(0, "128-bit Host Identifier", "Non-Operational Power State Permissive", "NVM Sets",
    "Read Recovery Levels", "Endurance Groups", "Predictable Latency Mode", "Traffic Based Keep Alive",
    "Namespace Granularity", "SQ Associations", "UUID List", "Multi Domain Subsystem",
    "Fixed Capacity Management", "Variable Capacity Management", "Delete Endurance Group",
    "Delete NVM Set", "Extended LBA Formats", "MDTS and Size Limits Exclude Metadata", "",
    "Reservations and Host Identifier Interaction", "Flexible Data Placement"),
  cntrltype: [
    words(1, 0, "Controller type not reported", "I/O Controller", "Discovery Controller",
      "Administrative Controller"),
  ],
  oacs: offers(0, "Security Send and Receive", "Format NVM", "FW Commit and Download",
    "NS Management and Attachment", "Device Self-test", "Directives", "NVMe-MI Send and Receive",
    "Virtualization Management", "Doorbell Buffer Config", "Get LBA Status Capability",
    "Lockdown Command and Feature", "Host Managed Live Migration"),
  frmw: [
    words(0, 0, "Firmware Slot 1 Read/Write", "Firmware Slot 1 Read-Only"),
    count(3, 1, "Number of Firmware Slots"),
    ...offers(4, "Firmware Activate Without Reset", "Multiple FW or Boot Update Detection"),
  ],
  lpa: offers(0, "SMART/Health Log Page per NS", "Command Effects Log Page",
    "Extended data for Get Log Page", "Telemetry Log Pages", "Persistent Event log",
    "Logs of Supported Logs and Features", "Telemetry Log Data Area 4"),
  sanicap: offers(0, "Crypto Erase Sanitize Operation", "Block Erase Sanitize Operation",
    "Overwrite Sanitize Operation"),
  anacap: [
    ...offers(0, "ANA Optimized state", "ANA Non-optimized state", "ANA Inaccessible state",
      "ANA Persistent Loss state", "ANA Change state"),
    words(6, 6, "Group ID does change", "Group ID does not change"), ...offers(7, "Non-zero group ID"),
  ],
  sqes: entrySizes("SQ"),
  cqes: entrySizes("CQ"),
  oncs: offers(0, "Compare", "Write Uncorrectable", "Data Set Management", "Write Zeroes",
    "Save and Select", "Reservations", "Timestamp", "Verify", "Copy"),
  fuses: offers(0, "Fused Compare and Write"),
  fna: [
    words(0, 0, "Format Applies to Single Namespace(s)", "Format Applies to All Namespace(s)"),
    words(1, 1, "Crypto Erase Applies to Single Namespace(s)", "Crypto Erase Applies to All Namespace(s)"),
    words(2, 2, "Crypto Erase Not Supported as part of Secure Erase",
      "Crypto Erase Supported as part of Secure Erase"),
    words(3, 3, "Format NVM Broadcast NSID (FFFFFFFFh) Supported",
      "Format NVM Broadcast NSID (FFFFFFFFh) Not Supported"),
  ],
  vwc: [
    words(0, 0, "Volatile Write Cache Not Present", "Volatile Write Cache Present"),
    words(2, 1, "Flush of All Namespaces Not Indicated", "Reserved",
      "Flush of All Namespaces Not Supported", "Flush of All Namespaces Supported"),
  ],
  nwpc: offers(0, "No Write Protect and Write Protect Namespace", "Write Protect Until Power Cycle",
    "Permanent Write Protect"),
  ocfs: offers(0, ...[0, 1, 2, 3].map((format) => `Controller Copy Format ${format}h`)),
  sgls: [
    words(1, 0, "Scatter-Gather Lists Not Supported", "Scatter-Gather Lists Supported",
      "Scatter-Gather Lists Supported, in Aligned Dwords"),
    ...offers(2, "Keyed SGL Data Block descriptor"),
    ...offers(16, "SGL Bit-Bucket", "Byte-Aligned Contig. MD Buffer", "SGL Length Larger than Buffer",
      "Metadata Pointer Containing SGL Descriptor", "Address Offsets",
      "Transport SGL Data Block Descriptor"),
  ],
  fcatt: [words(0, 0, "Dynamic Controller Model", "Static Controller Model")],
  ofcs: offers(0, "Disconnect command"),
};

// prettier-ignore
export const NAMESPACE_MEANINGS: Meanings = {
  nsfeat: [
    ...offers(0, "Thin Provisioning"),
    words(1, 1, "Namespace uses AWUN, AWUPF, and ACWU", "Namespace uses NAWUN, NAWUPF, and NACWU"),
    ...offers(2, "Deallocated or Unwritten Logical Block error"),
    words(3, 3, "NGUID and EUI64 May Be Reused", "NGUID and EUI64 Are Never Reused"),
    [5, 4, (bits) => `Hints for Optimal Performance ${bits ? "" : "Not "}Supported`],
  ],
  flbas: [
    count(3, 0, "Low Bits of the Current LBA Format"),
    words(4, 4, "Metadata Transferred in Separate Contiguous Buffer",
      "Metadata Transferred at End of Data LBA"),
    count(6, 5, "High Bits of the Current LBA Format"),
  ],
  mc: offers(0, "Metadata as Part of Extended Data LBA", "Metadata Pointer"),
  dpc: offers(0, ...[1, 2, 3].map((type) => `Protection Information Type ${type}`),
    "Protection Information as First Bytes of Metadata",
    "Protection Information as Last Bytes of Metadata"),
  dps: [
    words(2, 0, "Protection Information Disabled",
      ...[1, 2, 3].map((type) => `Protection Information Type ${type} Enabled`)),
    words(3, 3, "Protection Information is Last in Metadata", "Protection Information is First in Metadata"),
  ],
  nmic: [words(0, 0, "Namespace Multipath Not Capable", "Namespace Multipath Capable")],
  rescap: [
    ...offers(0, "Persist Through Power Loss", "Write Exclusive", "Exclusive Access",
      "Write Exclusive - Registrants Only", "Exclusive Access - Registrants Only",
      "Write Exclusive - All Registrants", "Exclusive Access - All Registrants"),
    words(7, 7, "Ignore Existing Key as in Revision 1.2.1", "Ignore Existing Key as in Revision 1.3"),
  ],
  fpi: [count(6, 0, "Percentage Left to Format"), ...offers(7, "Format Progress Indicator")],
  dlfeat: [
    words(2, 0, ...["Not Reported", "0x00", "0xFF"].map((bytes) => `Bytes of a Deallocated Block are ${bytes}`)),
    ...offers(3, "Deallocate Bit in Write Zeroes"),
    words(4, 4, "Guard of a Deallocated Block is 0xFFFF", "Guard of a Deallocated Block is its CRC"),
  ],
  nsattr: [words(0, 0, "Namespace Not Write Protected", "Namespace Write Protected")],
};

/** A line for each meaning, from the highest bit down, and an empty line after them. */
export function explained(value: number, meanings: readonly Meaning[]): string[] {
  const lines = meanings.map(([high, low, describe]) => {
    const bits = bitsOf(value, high, low);
    return `  [${high}:${low}] : ${hex(bits)}\t${describe(bits)}`;
  });
  return [...lines.reverse(), ""];
}
