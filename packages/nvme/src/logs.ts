import { type Decoded, defineLayout, text, u128, u16, u32, u64, u8, viewOf } from "@nvmeof/wire";

/** Log Page Identifier (LID): which log a Get Log Page asks for. */
export const LogId = {
  supportedLogs: 0x00,
  error: 0x01,
  health: 0x02,
  firmwareSlot: 0x03,
  changedNamespaces: 0x04,
  commandEffects: 0x05,
  selfTest: 0x06,
  ana: 0x0c,
  featureEffects: 0x12,
  managementEffects: 0x13,
  discovery: 0x70,
  reservationNotification: 0x80,
  sanitize: 0x81,
} as const;

/** Retain Asynchronous Event (RAE): reading does not clear the event that points at the log. */
export const RETAIN_ASYNC_EVENT = 1 << 15;
/** Offset Type (OT), in dword 14: the offset counts a log's entries, and not its bytes. */
export const OFFSET_IS_INDEX = 1 << 23;

/** The bit of an entry in the Supported Log Pages log which says that there is such a log. */
export const LOG_SUPPORTED = 1;

/** One failed command in the Error Information log. */
export const ErrorLogEntry = defineLayout(64, {
  /** The number of this error, which rises with each one. Zero marks an unused entry. */
  errorCount: u64(0),
  sqid: u16(8),
  cid: u16(10),
  /** The command's status as its completion had it, with the phase tag in bit 0. */
  statusField: u16(12),
  /** The byte of the command at which the field at fault starts, or FFFFh for none. */
  parameterErrorLocation: u16(14),
  /** The first logical block that met the error. */
  lba: u64(16),
  nsid: u32(24),
  /** The identifier of a vendor's log that says more, or 0. */
  vendorLog: u8(28),
  /** The `TransportType`, if the error was the transport's. */
  trtype: u8(29),
  csi: u8(30),
  opcode: u8(31),
  commandSpecific: u64(32),
  transportSpecific: u16(40),
  /** From version 1 on, `csi` and `opcode` are filled in. */
  logPageVersion: u8(63),
});
export type ErrorLogEntry = Decoded<typeof ErrorLogEntry>;

/** Bits of the health log's first byte. */
export const CriticalWarning = { spare: 1, temperature: 2, reliability: 4, readOnly: 8 } as const;

/** The SMART / Health Information log. */
export const HealthLog = defineLayout(512, {
  criticalWarning: u8(0),
  /** The Composite Temperature, in kelvins. */
  temperature: u16(1),
  /** The percentage of the spare capacity that is left. */
  availableSpare: u8(3),
  availableSpareThreshold: u8(4),
  /** How much of its life the medium has used. It may pass 100. */
  percentageUsed: u8(5),
  enduranceGroupWarnings: u8(6),
  /** Data is counted in thousands of 512-byte units, rounded up. */
  dataUnitsRead: u128(32),
  dataUnitsWritten: u128(48),
  hostReadCommands: u128(64),
  hostWriteCommands: u128(80),
  busyMinutes: u128(96),
  powerCycles: u128(112),
  powerOnHours: u128(128),
  /** Losses of power that came with no shutdown. */
  unsafeShutdowns: u128(144),
  mediaErrors: u128(160),
  errorLogEntries: u128(176),
  /** The time spent above each of Identify Controller's two temperature thresholds. */
  warningMinutes: u32(192),
  criticalMinutes: u32(196),
  /** In kelvins, or 0 where there is no such sensor. */
  sensor1: u16(200),
  sensor2: u16(202),
  sensor3: u16(204),
  sensor4: u16(206),
  sensor5: u16(208),
  sensor6: u16(210),
  sensor7: u16(212),
  sensor8: u16(214),
  /** How often, and for how long, it slowed down to keep cool: lightly, and then heavily. */
  lightThrottles: u32(216),
  heavyThrottles: u32(220),
  lightThrottleSeconds: u32(224),
  heavyThrottleSeconds: u32(228),
});

/** The Firmware Slot Information log: which slot is active (`afi`), and the revision in slot 1. */
export const FirmwareSlotLog = defineLayout(512, { afi: u8(0), frs1: text(8, 8, " ") });

/**
 * Bits of an entry in the Commands Supported and Effects log. An entry in the Feature Identifiers
 * Supported and Effects log has the first five too.
 */
export const CommandEffect = {
  supported: 1 << 0,
  /** Logical Block Content Change (LBCC). */
  changesBlocks: 1 << 1,
  /** Namespace Capability Change (NCC): a namespace's size, format or the like may change. */
  changesNamespace: 1 << 2,
  /** Namespace Inventory Change (NIC): namespaces may come or go, or several may change. */
  changesInventory: 1 << 3,
  /** Controller Capability Change (CCC). */
  changesController: 1 << 4,
  /** Of Command Submission and Execution (CSE): no other command to its namespace should be out. */
  aloneInNamespace: 1 << 16,
  /** Of the same: no other command to any namespace should be. */
  aloneInAllNamespaces: 2 << 16,
} as const;

/** More bits of an entry in either of those logs: what the command or the feature acts on. */
export const Scope = { namespace: 1 << 20, controller: 1 << 21, subsystem: 1 << 25 } as const;

export const NSIDS_PER_LIST = 1024;

/** A 4 KiB list of dwords, zero after the last: namespace lists, and the command effects log. */
export function encodeDwordList(dwords: readonly number[]): Uint8Array {
  const bytes = new Uint8Array(NSIDS_PER_LIST * 4);
  const view = viewOf(bytes);
  dwords.forEach((dword, i) => view.setUint32(i * 4, dword, true));
  return bytes;
}

export function decodeNamespaceList(bytes: Uint8Array): number[] {
  const view = viewOf(bytes);
  const nsids: number[] = [];
  for (let i = 0; i < NSIDS_PER_LIST; i++) {
    const nsid = view.getUint32(i * 4, true);
    if (nsid !== 0) nsids.push(nsid);
  }
  return nsids;
}
