/** Offsets of the controller's registers, which Fabrics calls properties. */
export const Register = {
  /** Controller Capabilities, of 64 bits. */
  cap: 0x00,
  /** Version: the revision of the standard that the controller implements. */
  vs: 0x08,
  /** Controller Configuration, by which the host enables the controller or shuts it down. */
  cc: 0x14,
  /** Controller Status. */
  csts: 0x1c,
  /** NVM Subsystem Reset: writing `SUBSYSTEM_RESET` here resets all of a subsystem's controllers. */
  nssr: 0x20,
  /** Admin Queue Attributes: the sizes of the two admin queues. A fabric lacks this and the next two. */
  aqa: 0x24,
  /** The base address of the Admin Submission Queue. */
  asq: 0x28,
  /** The base address of the Admin Completion Queue. */
  acq: 0x30,
  /** Controller Ready Timeouts: how long a host should wait for it to become ready. */
  crto: 0x68,
  /**
   * From here on, each queue pair has a submission tail doorbell and a completion head doorbell.
   */
  firstDoorbell: 0x1000,
} as const;

/** "NVMe" in ASCII. */
export const SUBSYSTEM_RESET = 0x4e564d65;

/** The only memory page size in use, which is also the unit of the Maximum Data Transfer Size. */
export const PAGE_BYTES = 4096;

export const MAX_IO_QUEUES = 65_535;
/** One entry of a queue always stays empty, so this holds 65,535 commands. */
export const MAX_QUEUE_ENTRIES = 65_536;
export const MAX_ADMIN_QUEUE_ENTRIES = 4096;

/**
 * Bits of the low dword of Controller Capabilities. Its low 16 bits are the Maximum Queue Entries
 * Supported (MQES), and its top 8 are the Timeout (TO) for becoming ready, in units of 500 ms.
 */
export const CapLow = { contiguousQueuesRequired: 1 << 16, weightedRoundRobin: 1 << 17 } as const;
/** Bits of the high dword of the same. Bits 16 to 19 are the Memory Page Size Minimum (MPSMIN). */
export const CapHigh = {
  /** NVM Subsystem Reset Supported (NSSRS). */
  subsystemReset: 1 << 4,
  /** Of Command Sets Supported (CSS): the NVM Command Set. */
  nvmCommandSet: 1 << 5,
  /** Of the same: one or more I/O command sets, which Identify lists. */
  commandSets: 1 << 11,
  /** Of Controller Ready Modes Supported (CRMS): once it is ready, so are its namespaces. */
  readyWithMedia: 1 << 27,
} as const;

/** Fields of Controller Configuration (CC). */
export const Cc = {
  /** Setting Enable (EN) starts the controller, and clearing it resets the controller. */
  enable: 1,
  commandSetMask: 0x7 << 4,
  /** As the I/O Command Set Selected (CSS), this selects every set that the controller has. */
  allCommandSets: 0x6 << 4,
  pageSizeMask: 0xf << 7,
  arbitrationMask: 0x7 << 11,
  weightedRoundRobin: 1 << 11,
  /**
   * Shutdown Notification (SHN): the host is going, so the controller should save what it holds.
   */
  shutdownMask: 0x3 << 14,
  normalShutdown: 1 << 14,
  entrySizesMask: 0xff << 16,
  /** The I/O queues' entry sizes as powers of two: 64-byte commands and 16-byte completions. */
  entrySizes: 0x46 << 16,
} as const;

/** Fields of Controller Status (CSTS). */
export const Csts = {
  /**
   * Ready (RDY) follows the Enable bit, once the controller has started or has finished resetting.
   */
  ready: 1,
  /** Controller Fatal Status (CFS): an error has occurred that no completion could report. */
  fatal: 2,
  shutdownMask: 0xc,
  shutdownOccurring: 0x4,
  shutdownComplete: 0x8,
  /** NVM Subsystem Reset Occurred (NSSRO). It stays set until the host writes a 1 to it. */
  subsystemWasReset: 0x10,
} as const;

/** Queue Priority (QPRIO), which counts only under weighted round-robin arbitration. */
export const QueuePriority = { urgent: 0, high: 1, medium: 2, low: 3 } as const;

/** Bits of dword 11 in the commands that create queues in memory. */
export const QueueFlag = { contiguous: 1, interruptsEnabled: 2 } as const;
