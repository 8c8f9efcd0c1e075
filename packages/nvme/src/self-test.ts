import { array, type Decoded, defineLayout, u32, u64, u8 } from "@nvmeof/wire";

/** Self-test Code (STC), in dword 10 of Device Self-test. The log names a test by the same code. */
export const SelfTestCode = { short: 0x1, extended: 0x2, abort: 0xf } as const;

/** How a self-test ended. */
export const SelfTestResult = {
  passed: 0x0,
  abortedByCommand: 0x1,
  abortedByReset: 0x2,
  abortedByNamespaceRemoval: 0x3,
  abortedByFormat: 0x4,
  segmentFailed: 0x7,
  abortedBySanitize: 0x9,
  /** The entry holds no test. */
  unused: 0xf,
} as const;

/** Bits of Valid Diagnostic Information: which fields of an entry say where a test failed. */
export const SelfTestDiagnostic = { nsid: 1, lba: 2, statusCodeType: 4, statusCode: 8 } as const;

/** One test that has ended. */
const SelfTestEntry = defineLayout(28, {
  /** A `SelfTestCode` in the upper four bits, and a `SelfTestResult` in the lower four. */
  status: u8(0),
  /** The first segment, or part of the test, that failed. */
  segment: u8(1),
  /** Bits of `SelfTestDiagnostic`. */
  valid: u8(2),
  powerOnHours: u64(4),
  nsid: u32(12),
  /** The Failing LBA. */
  lba: u64(16),
  statusCodeType: u8(24),
  statusCode: u8(25),
});
export type SelfTestEntry = Decoded<typeof SelfTestEntry>;

export const SELF_TEST_LOG_ENTRIES = 20;

/** The Device Self-test log. */
export const SelfTestLog = defineLayout(564, {
  /** The `SelfTestCode` of the test that is running, or 0. */
  operation: u8(0),
  percentComplete: u8(1),
  /** Newest first. */
  entries: array(4, SELF_TEST_LOG_ENTRIES, SelfTestEntry),
});
