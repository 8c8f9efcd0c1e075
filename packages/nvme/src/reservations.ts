import { type Decoded, defineLayout, octets, u16, u32, u64, u8 } from "@nvmeof/wire";

/**
 * Reservation Type (RTYPE). Write Exclusive keeps other hosts from writing, and Exclusive Access
 * from reading too. Registrants Only lets every registered host in, and All Registrants also makes
 * each of them a holder.
 */
export const ReservationType = {
  none: 0,
  writeExclusive: 1,
  exclusiveAccess: 2,
  writeExclusiveRegistrantsOnly: 3,
  exclusiveAccessRegistrantsOnly: 4,
  writeExclusiveAllRegistrants: 5,
  exclusiveAccessAllRegistrants: 6,
} as const;

// The low three bits of each command's dword 10.
export const RegisterAction = { register: 0, unregister: 1, replace: 2 } as const;
export const AcquireAction = { acquire: 0, preempt: 1, preemptAndAbort: 2 } as const;
export const ReleaseAction = { release: 0, clear: 1 } as const;

/** Ignore Existing Key (IEKEY), in dword 10: the host's current key is not to be checked. */
export const IGNORE_EXISTING_KEY = 1 << 3;
/**
 * Change Persist Through Power Loss State (CPTPL), the top two bits of Register's dword 10: whether
 * reservations are to outlast a power loss.
 */
export const PersistenceChange = { none: 0, reserved: 1, clear: 2, set: 3 } as const;
/** Extended Data Structure (EDS), in Report's dword 11: the form for 128-bit host identifiers. */
export const EXTENDED_REPORT = 1;

/** The data of Reservation Register and Reservation Acquire. */
export const ReservationKeys = defineLayout(16, {
  /** The Current Reservation Key, with which the host shows that it is registered. */
  crkey: u64(0),
  /** For Register, the New Reservation Key. For Acquire, the key of the hosts to preempt. */
  otherKey: u64(8),
});
export const ReleaseKey = defineLayout(8, { crkey: u64(0) });

/**
 * The start of a Reservation Report: a generation that counts changes of registration, the
 * reservation's type, the number of registered controllers, and whether all this persists through a
 * power loss.
 */
const reportHeader = { gen: u32(0), rtype: u8(4), regctl: u16(5), ptpls: u8(9) };

/** An entry gives a controller, whether its host holds the reservation (`rcsts`), and its key. */
export const StandardReport = {
  header: defineLayout(24, reportHeader),
  entry: defineLayout(24, { cntlid: u16(0), rcsts: u8(2), hostid: octets(8, 8), rkey: u64(16) }),
};

export const ExtendedReport = {
  header: defineLayout(64, reportHeader),
  entry: defineLayout(64, { cntlid: u16(0), rcsts: u8(2), rkey: u64(8), hostid: octets(16, 16) }),
};

/** Each is also the number of its bit in the Reservation Notification Mask feature. */
export const ReservationNotice = {
  registrationPreempted: 1,
  reservationReleased: 2,
  reservationPreempted: 3,
} as const;

/** The oldest notification that the host has not read. `available` counts those behind it. */
export const ReservationNotificationLog = defineLayout(64, {
  count: u64(0),
  type: u8(8),
  available: u8(9),
  nsid: u32(12),
});
export type ReservationNotificationLog = Decoded<typeof ReservationNotificationLog>;
