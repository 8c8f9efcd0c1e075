import { defineLayout, u16, u32, u8, wordsFor } from "@nvmeof/wire";

/**
 * The first byte of every Protocol Data Unit (PDU). H2C is host to controller; C2H is the reverse.
 */
export const PduType = {
  /** Initialize Connection Request: the host's first PDU, which proposes digests and alignment. */
  icReq: 0x00,
  /** Initialize Connection Response: the controller's answer, which settles them. */
  icResp: 0x01,
  /** Terminate Connection Request: the sender has met a fatal error, and names it. */
  h2cTermReq: 0x02,
  c2hTermReq: 0x03,
  /** A command capsule: a submission queue entry, and any in-capsule data. */
  capsuleCmd: 0x04,
  /** A response capsule: a completion queue entry. */
  capsuleResp: 0x05,
  /** Data for a command, which the host may send only in answer to an R2T. */
  h2cData: 0x06,
  /** Data from a command, which the controller sends unasked. */
  c2hData: 0x07,
  /** Ready to Transfer: the controller asks for a range of a command's data. */
  r2t: 0x09,
} as const;

/** Bits of the common header's FLAGS field. */
export const PduFlag = {
  /** HDGSTF: a CRC-32C of the header follows the header. */
  headerDigest: 1,
  /** DDGSTF: a CRC-32C of the data follows the data. */
  dataDigest: 2,
  /** LAST_PDU: this data PDU is the last of its transfer. */
  last: 4,
  /** SUCCESS: this C2HData PDU also completes its command, so no response capsule follows. */
  success: 8,
} as const;

/** Where the fields of the common header start. Every PDU begins with these eight bytes. */
export const CommonField = {
  type: 0,
  flags: 1,
  /** Header Length: the bytes of the header, without its digest. */
  hlen: 2,
  /** PDU Data Offset: where the data starts, counted from the start of the PDU. */
  pdo: 3,
  /** PDU Length: the bytes of the whole PDU, with its padding and digests. */
  plen: 4,
} as const;
/** Where the fields of H2CData, C2HData and R2T start. The three share one shape. */
export const TransferField = {
  /** Command Capsule CID: the identifier of the command whose data this is. */
  cccid: 8,
  /** Transfer Tag: the controller's name for an R2T, which H2CData repeats. C2HData has none. */
  ttag: 10,
  /** Where this range starts within the command's data, in bytes. */
  offset: 12,
  length: 16,
} as const;

export const COMMON_HEADER_BYTES = 8;
export const DIGEST_BYTES = 4;
export const COMMAND_HEADER_BYTES = 72;
/** The header length of every PDU but ICReq, ICResp and CapsuleCmd. */
export const SHORT_HEADER_BYTES = 24;

/** Admin and Fabrics commands may always carry this much, whatever IOCCSZ says. */
export const ADMIN_IN_CAPSULE_BYTES = 8192;
export const MIN_H2C_DATA_BYTES = 4096;
/** The largest data alignment that a side may ask for, in dwords counted from zero. */
export const MAX_PDA = 31;

/** ICReq and ICResp, the two PDUs that open a connection. They have the same shape. */
export const Initialize = defineLayout(128, {
  type: u8(0),
  hlen: u8(2),
  plen: u32(4),
  /** PDU Format Version, of which only 0 is defined. */
  pfv: u16(8),
  /**
   * The host's or the controller's PDU Data Alignment (HPDA or CPDA): the data of a PDU that it
   * receives must start at a multiple of this many dwords, counted from zero.
   */
  pda: u8(10),
  /** The digests that the host asks for, or those of them that the controller grants. */
  dgst: u8(11),
  /**
   * From the host, MAXR2T: how many R2Ts one command may have outstanding, counted from zero. From
   * the controller, MAXH2CDATA: the most data that one H2CData PDU may carry, in bytes.
   */
  limit: u32(12),
});

/** H2CTermReq and C2HTermReq. Their data is the header of the PDU that was at fault. */
export const Terminate = defineLayout(SHORT_HEADER_BYTES, {
  type: u8(0),
  hlen: u8(2),
  plen: u32(4),
  /** Fatal Error Status: a `FatalError`. */
  fes: u16(8),
  /** Fatal Error Information: a detail whose meaning depends on the status. */
  fei: u32(10),
});

/**
 * Fatal Error Status: why a termination PDU ends the connection (NVMe/TCP, "Terminate Connection
 * Request").
 */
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
  /** The `FatalError` that the termination PDU reports. */
  readonly fes: number;
  /** The Fatal Error Information: the offset of the field at fault, or the digest that came. */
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
  /** The digests that are in use, as the two digest bits of `PduFlag`. */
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
