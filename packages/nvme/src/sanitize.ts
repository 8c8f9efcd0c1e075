/** The vocabulary of the Sanitize command and its log. */

import { defineLayout, u16, u32 } from "@nvmeof/wire";

/** Sanitize Action (SANACT). */
export const SanitizeAction = { exitFailureMode: 1, blockErase: 2, overwrite: 3 } as const;

/** Bits of Sanitize Capabilities (SANICAP). */
export const Sanicap = {
  blockErase: 1 << 1,
  overwrite: 1 << 2,
  /** No-Deallocate Modifies Media After Sanitize is 01b: blocks are readable with no more work. */
  leavesMediaAlone: 1 << 30,
} as const;

/** What dword 10 of a Sanitize command asks for. */
export interface SanitizeOptions {
  /** A `SanitizeAction`. */
  readonly action: number;
  /** Allow Unrestricted Sanitize Exit: after a failure, Exit Failure Mode is enough to go on. */
  readonly isUnrestricted: boolean;
  /** Overwrite Pass Count, from 1 to 16. */
  readonly passes: number;
  /** Overwrite Invert Pattern Between Passes. */
  readonly inverts: boolean;
  /** No-Deallocate After Sanitize: the blocks keep what the operation has put in them. */
  readonly keepsBlocks: boolean;
}

export function decodeSanitizeOptions(cdw10: number): SanitizeOptions {
  return {
    action: cdw10 & 7,
    isUnrestricted: (cdw10 & (1 << 3)) !== 0,
    passes: (cdw10 >>> 4) & 0xf || 16,
    inverts: (cdw10 & (1 << 8)) !== 0,
    keepsBlocks: (cdw10 & (1 << 9)) !== 0,
  };
}

/** What became of the most recent sanitize operation: the low three bits of the log's `sstat`. */
export const SanitizeState = { never: 0, succeeded: 1, running: 2, failed: 3 } as const;
/** Above the state lies the number of overwrite passes that are complete. */
export const SANITIZE_PASSES_SHIFT = 3;
/** Global Data Erased: nothing has been written since the last sanitize, or ever. */
export const GLOBAL_DATA_ERASED = 1 << 8;
/** In place of an estimate that is not reported. */
export const NO_SANITIZE_ESTIMATE = 0xffff_ffff;

/** The Sanitize Status log. Its estimates are in seconds. */
export const SanitizeLog = defineLayout(512, {
  /** Sanitize Progress, in 65,536ths. It is FFFFh unless an operation is running. */
  sprog: u16(0),
  /** Sanitize Status. */
  sstat: u16(2),
  /** Dword 10 of the command that started the operation. */
  scdw10: u32(4),
  overwriteEstimate: u32(8),
  blockEraseEstimate: u32(12),
  cryptoEraseEstimate: u32(16),
  /** The same three, with No-Deallocate After Sanitize. */
  keptOverwriteEstimate: u32(20),
  keptBlockEraseEstimate: u32(24),
  keptCryptoEraseEstimate: u32(28),
});
