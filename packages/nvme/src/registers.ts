/** Offsets of the controller's registers, which Fabrics calls properties. */
export const Register = {
  cap: 0x00,
  vs: 0x08,
  cc: 0x14,
  csts: 0x1c,
  aqa: 0x24,
  asq: 0x28,
  acq: 0x30,
  firstDoorbell: 0x1000,
} as const;

/** The only memory page size in use (CC.MPS 0), and the unit of MDTS. */
export const PAGE_BYTES = 4096;

export const MAX_IO_QUEUES = 65_535;
/** One entry of a queue always stays empty, so this holds 65,535 commands. */
export const MAX_QUEUE_ENTRIES = 65_536;
export const MAX_ADMIN_QUEUE_ENTRIES = 4096;

/** Bits of CAP's low dword. Its low 16 bits are MQES, and its top 8 are TO, in units of 500 ms. */
export const CapLow = { contiguousQueuesRequired: 1 << 16, weightedRoundRobin: 1 << 17 } as const;
/** Bits of CAP's high dword. Bits 16 to 19 are MPSMIN. */
export const CapHigh = { nvmCommandSet: 1 << 5 } as const;

export const Cc = {
  enable: 1,
  commandSetMask: 0x7 << 4,
  /** CSS 110b: every I/O command set that the controller has. */
  allCommandSets: 0x6 << 4,
  pageSizeMask: 0xf << 7,
  arbitrationMask: 0x7 << 11,
  weightedRoundRobin: 1 << 11,
  shutdownMask: 0x3 << 14,
  normalShutdown: 1 << 14,
  entrySizesMask: 0xff << 16,
  /** IOSQES 6 and IOCQES 4: 64-byte commands and 16-byte completions. */
  entrySizes: 0x46 << 16,
} as const;

export const Csts = {
  ready: 1,
  fatal: 2,
  shutdownMask: 0xc,
  shutdownOccurring: 0x4,
  shutdownComplete: 0x8,
} as const;

/** QPRIO, which counts only under weighted round-robin arbitration. */
export const QueuePriority = { urgent: 0, high: 1, medium: 2, low: 3 } as const;

/** Bits of dword 11 in the commands that create queues in memory. */
export const QueueFlag = { contiguous: 1, interruptsEnabled: 2 } as const;
