import { defineLayout, u16, u32, u8, wordsFor } from "@nvmeof/wire";

export const PduType = {
  icReq: 0x00,
  icResp: 0x01,
  h2cTermReq: 0x02,
  c2hTermReq: 0x03,
  capsuleCmd: 0x04,
  capsuleResp: 0x05,
  h2cData: 0x06,
  c2hData: 0x07,
  r2t: 0x09,
} as const;

export const PduFlag = { headerDigest: 1, dataDigest: 2, last: 4, success: 8 } as const;

/** Where the fields of the common header start. */
export const CommonField = { type: 0, flags: 1, hlen: 2, pdo: 3, plen: 4 } as const;
/** The same for H2CData, C2HData and R2T, which share one shape. C2HData has no TTAG. */
export const TransferField = { cccid: 8, ttag: 10, offset: 12, length: 16 } as const;

export const COMMON_HEADER_BYTES = 8;
export const DIGEST_BYTES = 4;
export const COMMAND_HEADER_BYTES = 72;
/** HLEN of every PDU but ICReq, ICResp and CapsuleCmd. */
export const SHORT_HEADER_BYTES = 24;

/** Admin and Fabrics commands may always carry this much, whatever IOCCSZ says. */
export const ADMIN_IN_CAPSULE_BYTES = 8192;
export const MIN_H2C_DATA_BYTES = 4096;
/** HPDA and CPDA count dwords from zero, up to this. */
const MAX_PDA = 31;

/** ICReq and ICResp. `pda` is HPDA or CPDA, and `limit` is MAXR2T or MAXH2CDATA. */
export const Initialize = defineLayout(128, {
  type: u8(0),
  hlen: u8(2),
  plen: u32(4),
  pfv: u16(8),
  pda: u8(10),
  dgst: u8(11),
  limit: u32(12),
});

/** H2CTermReq and C2HTermReq. The header at fault follows. */
export const Terminate = defineLayout(SHORT_HEADER_BYTES, {
  type: u8(0),
  hlen: u8(2),
  plen: u32(4),
  fes: u16(8),
  fei: u32(10),
});

/** FES. */
export const FatalError = {
  invalidHeaderField: 1,
  sequenceError: 2,
  headerDigestError: 3,
  dataOutOfRange: 4,
  dataLimitExceeded: 5,
  unsupportedParameter: 6,
} as const;

/** A breach of the protocol, which ends the connection. */
export interface Violation {
  readonly fes: number;
  /** The offset of the field at fault, or the digest that was received. */
  readonly fei?: number;
  readonly reason: string;
}

export function invalidField(offset: number, reason: string): Violation {
  return { fes: FatalError.invalidHeaderField, fei: offset, reason };
}

export function outOfSequence(reason: string): Violation {
  return { fes: FatalError.sequenceError, reason };
}

/** What ICReq and ICResp settle for the PDUs that go one way. */
export interface Framing {
  /** DGST, whose bits are those of `PduFlag`. */
  readonly digests: number;
  readonly alignmentBytes: number;
}

export const INITIAL_FRAMING: Framing = { digests: 0, alignmentBytes: 4 };

export function framingOf(digests: number, pda: number): Framing {
  return { digests, alignmentBytes: (pda + 1) * 4 };
}

/** The faults that an ICReq and an ICResp can have in common. */
export function checkInitialize({ pfv, pda }: { pfv: number; pda: number }): Violation | undefined {
  if (pfv !== 0) {
    const fei = Initialize.offsetOf("pfv");
    return { fes: FatalError.unsupportedParameter, fei, reason: `PDU format version ${pfv}` };
  }
  if (pda > MAX_PDA) return invalidField(Initialize.offsetOf("pda"), `a data alignment of ${pda}`);
  return undefined;
}

export function describeTermination(header: Uint8Array): string {
  const { fes, fei } = Terminate.decode(header);
  return `${wordsFor(FatalError, fes) ?? "unknown"} (FES ${fes}, FEI ${fei})`;
}
