/** The payloads of the basic and extended link services. */

import { defineLayout, type Layout, u16be, u24be, u32be, u64be, u8, wordsFor } from "@nvmeof/wire";
import { FrameType, MAX_PAYLOAD_BYTES, Routing } from "./frame.js";
import type { PortNames } from "./names.js";

/** The resource allocation and error detection timeouts, as every fabric has them by default. */
export const R_A_TOV_MS = 10_000;
export const E_D_TOV_MS = 2000;

/** A kind of exchange that is one request and one reply. */
export interface Service {
  readonly type: number;
  readonly request: number;
  readonly reply: number;
}

export const ELS: Service = {
  type: FrameType.els,
  request: Routing.elsRequest,
  reply: Routing.elsReply,
};

export const ElsCode = {
  reject: 0x01,
  accept: 0x02,
  plogi: 0x03,
  flogi: 0x04,
  logo: 0x05,
  prli: 0x20,
  prlo: 0x21,
  rscn: 0x61,
  scr: 0x62,
} as const;

export const RejectReason = { logicalError: 0x03, unable: 0x09, unsupported: 0x0b } as const;
const RejectExplanation = {
  none: 0x00,
  portNameInUse: 0x0d,
  loginRequired: 0x1e,
  insufficientResources: 0x29,
  unsupportedRequest: 0x2c,
} as const;

export const Reject = defineLayout(8, { code: u8(0), reason: u8(5), explanation: u8(6) });

export function reject(
  reason: keyof typeof RejectReason,
  explanation: keyof typeof RejectExplanation,
): Uint8Array {
  return Reject.encode({
    code: ElsCode.reject,
    reason: RejectReason[reason],
    explanation: RejectExplanation[explanation],
  });
}

export function describeReject(reply: Uint8Array): string {
  const fields = decodeWhole(Reject, reply);
  if (fields?.code !== ElsCode.reject) return "its answer is malformed";
  const { reason, explanation } = fields;
  const words = explanation
    ? wordsFor(RejectExplanation, explanation)
    : wordsFor(RejectReason, reason);
  return words ?? `reason ${reason}, explanation ${explanation}`;
}

export function accept(): Uint8Array {
  return Uint8Array.of(ElsCode.accept, 0, 0, 0);
}

/** FLOGI, PLOGI and their accepts. Of the four classes' parameters, only class 3's are used. */
export const Login = defineLayout(116, {
  code: u8(0),
  versions: u16be(4),
  bbCredit: u16be(6),
  features: u16be(8),
  bbReceiveBytes: u16be(10),
  /** R_A_TOV from a fabric. Between ports: concurrent sequences, and categories with offsets. */
  limits: u32be(12),
  eDTov: u32be(16),
  wwpn: u64be(20),
  wwnn: u64be(28),
  class3Options: u16be(68),
  class3ReceiveBytes: u16be(74),
  class3Sequences: u16be(76),
  class3OpenSequences: u8(81),
});

const LoginFeature = { increasingOffsets: 0x8000, fabricPort: 0x1000 } as const;
const ClassOption = { valid: 0x8000, inOrder: 0x0800 } as const;
const MIN_RECEIVE_BYTES = 256;
const MAX_SEQUENCES = 255;

/** What a port says of itself when it logs in, or is logged in to. */
export interface LoginTerms extends PortNames {
  /** The frames that its neighbour may send before an R_RDY. */
  readonly credits: number;
  readonly maxPayloadBytes: number;
}

const LOGIN_FIELDS = {
  /** An N_Port's FLOGI, or its answer to one. */
  link: {},
  fabric: { features: LoginFeature.fabricPort, limits: R_A_TOV_MS, eDTov: E_D_TOV_MS },
  port: {
    features: LoginFeature.increasingOffsets,
    limits: (MAX_SEQUENCES << 16) | (1 << Routing.data),
    eDTov: E_D_TOV_MS,
    class3Sequences: MAX_SEQUENCES,
    class3OpenSequences: 1,
  },
};

export function encodeLogin(
  code: number,
  kind: keyof typeof LOGIN_FIELDS,
  { wwnn, wwpn, credits, maxPayloadBytes }: LoginTerms,
): Uint8Array {
  return Login.encode({
    ...LOGIN_FIELDS[kind],
    code,
    versions: 0x2020,
    bbCredit: credits,
    bbReceiveBytes: maxPayloadBytes,
    wwpn,
    wwnn,
    class3Options: ClassOption.valid | ClassOption.inOrder,
    class3ReceiveBytes: kind === "port" ? maxPayloadBytes : 0,
  });
}

export interface PeerTerms extends LoginTerms {
  readonly isFabric: boolean;
}

/** Undefined unless it offers class 3, with frames of a size that the standard allows. */
export function decodeLogin(bytes: Uint8Array): PeerTerms | undefined {
  const login = decodeWhole(Login, bytes);
  if (!login || !(login.class3Options & ClassOption.valid)) return undefined;
  const maxPayloadBytes = Math.min(
    login.bbReceiveBytes & 0xffc,
    login.class3ReceiveBytes & 0xffc || Infinity,
    MAX_PAYLOAD_BYTES,
  );
  if (maxPayloadBytes < MIN_RECEIVE_BYTES) return undefined;
  const { wwnn, wwpn, bbCredit: credits, features } = login;
  const isFabric = (features & LoginFeature.fabricPort) !== 0;
  return { wwnn, wwpn, credits, maxPayloadBytes, isFabric };
}

export const Logout = defineLayout(16, { code: u8(0), portId: u24be(5), wwpn: u64be(8) });

/** PRLI, PRLO and their accepts, with one page. An FC-4's page may be longer than this. */
export const ProcessLogin = defineLayout(20, {
  code: u8(0),
  pageBytes: u8(1),
  payloadBytes: u16be(2),
  type: u8(4),
  response: u8(6),
  parameters: u32be(16),
});

export const PROCESS_RESPONSE_MASK = 0x0f;
export const REQUEST_EXECUTED = 1;

/** A logout has the shortest page, with no parameters. */
export function encodeProcessLogin(
  code: number,
  page: { readonly type: number; readonly parameters?: number; readonly pageBytes?: number },
): Uint8Array {
  const { type, parameters, pageBytes = ProcessLogin.size - 4 } = page;
  const payloadBytes = 4 + pageBytes;
  const response = code === ElsCode.accept ? REQUEST_EXECUTED : 0;
  const fields = { code, pageBytes, payloadBytes, type, response, parameters };
  return Buffer.concat([ProcessLogin.encode(fields)], payloadBytes);
}

export const BasicAccept = defineLayout(12, {
  oxId: u16be(4),
  rxId: u16be(6),
  highSeqCnt: u16be(10),
});

export const BasicReject = defineLayout(4, { reason: u8(1), explanation: u8(2) });
export const NO_SUCH_EXCHANGE = { reason: RejectReason.logicalError, explanation: 0x03 } as const;

/** Undefined if a peer has sent too few bytes. */
export function decodeWhole<T>(layout: Layout<T>, bytes: Uint8Array): T | undefined {
  return layout.size <= bytes.length ? layout.decode(bytes) : undefined;
}
