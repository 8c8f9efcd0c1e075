import { wordsFor } from "@nvmeof/wire";

/** Each value is the status code type, shifted left by 8, joined with the status code. */
export const Status = {
  success: 0x000,
  invalidOpcode: 0x001,
  invalidField: 0x002,
  commandIdConflict: 0x003,
  dataTransferError: 0x004,
  internalError: 0x006,
  abortRequested: 0x007,
  abortedByQueueDeletion: 0x008,
  abortedByFailedFused: 0x009,
  abortedByMissingFused: 0x00a,
  invalidNamespace: 0x00b,
  commandSequenceError: 0x00c,
  dataSglLengthInvalid: 0x00f,
  sglDescriptorTypeInvalid: 0x011,
  prpOffsetInvalid: 0x013,
  atomicWriteUnitExceeded: 0x014,
  operationDenied: 0x015,
  sglOffsetInvalid: 0x016,
  hostIdentifierInconsistent: 0x018,
  abortedByPreemption: 0x01b,
  sanitizeFailed: 0x01c,
  sanitizeInProgress: 0x01d,
  namespaceWriteProtected: 0x020,
  commandInterrupted: 0x021,
  transientTransportError: 0x022,
  lbaOutOfRange: 0x080,
  capacityExceeded: 0x081,
  namespaceNotReady: 0x082,
  reservationConflict: 0x083,
  formatInProgress: 0x084,

  completionQueueInvalid: 0x100,
  invalidQueueIdentifier: 0x101,
  invalidQueueSize: 0x102,
  asyncEventLimitExceeded: 0x105,
  invalidInterruptVector: 0x108,
  invalidLogPage: 0x109,
  invalidFormat: 0x10a,
  invalidQueueDeletion: 0x10c,
  featureNotSaveable: 0x10d,
  featureNotChangeable: 0x10e,
  featureNotNamespaceSpecific: 0x10f,
  namespaceInsufficientCapacity: 0x115,
  namespaceIdentifierUnavailable: 0x116,
  namespaceAlreadyAttached: 0x118,
  namespaceIsPrivate: 0x119,
  namespaceNotAttached: 0x11a,
  thinProvisioningNotSupported: 0x11b,
  controllerListInvalid: 0x11c,
  selfTestInProgress: 0x11d,
  anaGroupInvalid: 0x124,
  attachmentLimitExceeded: 0x127,
  commandSetNotSupported: 0x129,
  commandSetNotEnabled: 0x12a,
  commandSetCombinationRejected: 0x12b,
  invalidProtectionInformation: 0x181,
  writeToReadOnlyRange: 0x182,
  commandSizeLimitExceeded: 0x183,
  zoneBoundaryError: 0x1b8,
  zoneIsFull: 0x1b9,
  zoneIsReadOnly: 0x1ba,
  zoneIsOffline: 0x1bb,
  zoneInvalidWrite: 0x1bc,
  tooManyActiveZones: 0x1bd,
  tooManyOpenZones: 0x1be,
  invalidZoneStateTransition: 0x1bf,

  writeFault: 0x280,
  unrecoveredReadError: 0x281,
  guardCheckError: 0x282,
  applicationTagCheckError: 0x283,
  referenceTagCheckError: 0x284,
  compareFailure: 0x285,
  accessDenied: 0x286,
  unwrittenBlock: 0x287,

  internalPathError: 0x300,
  asymmetricAccessPersistentLoss: 0x301,
  asymmetricAccessInaccessible: 0x302,
  asymmetricAccessTransition: 0x303,
  controllerPathError: 0x360,
  hostPathError: 0x370,
  abortedByHost: 0x371,
} as const;

/** The statuses of Fabrics commands. The same codes mean other things for I/O commands. */
export const FabricsStatus = {
  incompatibleFormat: 0x180,
  controllerBusy: 0x181,
  connectInvalidParameters: 0x182,
  connectRestartDiscovery: 0x183,
  connectInvalidHost: 0x184,
  authenticationRequired: 0x191,
} as const;

/** Command Retry Delay (CRD): two bits that pick one of Identify's three delays, or none. */
export const STATUS_RETRY_DELAY_SHIFT = 11;
/** More (M): the error log says more about this failure. */
export const STATUS_MORE = 0x2000;
/** Do Not Retry (DNR): the same command is expected to fail again. */
export const STATUS_DO_NOT_RETRY = 0x4000;

/** The status without its flags, for comparing with `Status`. */
export function statusCode(status: number): number {
  return status & 0x7ff;
}

/** What the health log counts as a media or data integrity error. */
export function isMediaError(status: number): boolean {
  const code = statusCode(status);
  return code >= Status.writeFault && code <= Status.referenceTagCheckError;
}

/** The path failed, not the command, which may well succeed on another. */
export function isPathError(status: number): boolean {
  return (status & 0x700) === 0x300;
}

/** Such as `lba-out-of-range`. */
export function statusName(status: number, isFabricsCommand = false): string {
  const table = isFabricsCommand ? { ...FabricsStatus, ...Status } : Status;
  return (wordsFor(table, statusCode(status)) ?? "unknown status").replaceAll(" ", "-");
}
