/** How a format is named: by Identify Namespace, and by the Format NVM command that asks for one. */

import type { IdentifyNamespace } from "./identify.js";

/** A format as a host names it. */
export interface FormatChoice {
  /** The Format Index: the place in the namespace's list of LBA formats. */
  readonly index: number;
  /** Metadata travels at the end of each block's data, and not in a separate buffer. */
  readonly isExtended: boolean;
  /** A `ProtectionType`, or a reserved value. */
  readonly protection: number;
  readonly isProtectionFirst: boolean;
}

/** Secure Erase Settings (SES): what Format NVM must do to the data that was there. */
export const SecureErase = { none: 0, userData: 1, cryptographic: 2 } as const;

/** The two fields by which Identify Namespace, and Namespace Management, name a format. */
type FormatFields = Pick<IdentifyNamespace, "flbas" | "dps">;

const FLBAS_EXTENDED = 1 << 4;
const DPS_FIRST = 1 << 3;

/** `flbas` keeps the index in bits 0 to 3, and the index's top in bits 5 and 6. */
export function formatChoiceOf({ flbas, dps }: FormatFields): FormatChoice {
  return {
    index: (flbas & 0x0f) | ((flbas & 0x60) >> 1),
    isExtended: (flbas & FLBAS_EXTENDED) !== 0,
    protection: dps & 0x07,
    isProtectionFirst: (dps & DPS_FIRST) !== 0,
  };
}

export function formatFieldsOf(choice: FormatChoice): FormatFields {
  const { index, isExtended, protection, isProtectionFirst } = choice;
  return {
    flbas: (index & 0x0f) | ((index & 0x30) << 1) | (isExtended ? FLBAS_EXTENDED : 0),
    dps: protection | (isProtectionFirst ? DPS_FIRST : 0),
  };
}

/** All that Format NVM says is in its dword 10. */
export function decodeFormatNvm(cdw10: number): FormatChoice & { readonly secureErase: number } {
  const flbas = (cdw10 & 0x1f) | ((cdw10 >>> 7) & 0x60);
  return {
    ...formatChoiceOf({ flbas, dps: (cdw10 >>> 5) & 0x0f }),
    secureErase: (cdw10 >>> 9) & 7,
  };
}

export function encodeFormatNvm(request: FormatChoice & { readonly secureErase: number }): number {
  const { flbas, dps } = formatFieldsOf(request);
  return (flbas & 0x1f) | (dps << 5) | (request.secureErase << 9) | ((flbas & 0x60) << 7);
}
