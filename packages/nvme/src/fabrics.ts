import { defineLayout, octets, text, u16 } from "@nvmeof/wire";
import { Command, FABRICS_OPCODE } from "./command.js";

export const FabricsType = { propertySet: 0x00, connect: 0x01, propertyGet: 0x04 } as const;

export const DISCOVERY_NQN = "nqn.2014-08.org.nvmexpress.discovery";
export const MAX_NQN_BYTES = 223;

/** The CNTLID with which a host asks for a new controller. */
export const DYNAMIC_CONTROLLER = 0xffff;
/** Higher controller IDs are reserved. */
export const MAX_CONTROLLER_ID = 0xffef;

/** Bits of Connect's CATTR. */
export const ConnectAttribute = { priorityMask: 0x3, disableSqFlowControl: 0x4 } as const;
/** Set in Connect's dword 0 when the host must authenticate before it goes on. */
export const CONNECT_AUTHENTICATION_MASK = 0x3 << 17;

/** Where Connect's fields start, for the response that names an invalid parameter. */
export const ConnectField = { recfmt: 40, qid: 42, sqsize: 44 } as const;

export const ConnectData = defineLayout(1024, {
  hostid: octets(0, 16),
  cntlid: u16(16),
  subnqn: text(256, 256, "\0"),
  hostnqn: text(512, 256, "\0"),
});

export interface ConnectFields {
  readonly recfmt: number;
  readonly qid: number;
  /** Zero-based. */
  readonly sqsize: number;
  readonly cattr: number;
  /** Milliseconds. */
  readonly kato: number;
}

export function connectCommand({ recfmt, qid, sqsize, cattr, kato }: ConnectFields): Command {
  return Command.of({
    opcode: FABRICS_OPCODE,
    nsid: FabricsType.connect,
    cdw10: (recfmt | (qid << 16)) >>> 0,
    cdw11: sqsize | (cattr << 16),
    cdw12: kato,
  });
}

export function connectFields({ cdw10, cdw11, cdw12 }: Command): ConnectFields {
  return {
    recfmt: cdw10 & 0xffff,
    qid: cdw10 >>> 16,
    sqsize: cdw11 & 0xffff,
    cattr: (cdw11 >>> 16) & 0xff,
    kato: cdw12,
  };
}

export function propertyGetCommand(offset: number, bytes: 4 | 8): Command {
  return Command.of({
    opcode: FABRICS_OPCODE,
    nsid: FabricsType.propertyGet,
    cdw10: bytes === 8 ? 1 : 0,
    cdw11: offset,
  });
}

export function propertySetCommand(offset: number, value: number): Command {
  return Command.of({
    opcode: FABRICS_OPCODE,
    nsid: FabricsType.propertySet,
    cdw11: offset,
    cdw12: value,
  });
}

/**
 * Whether `nqn` can travel in a Connect. The standard's grammar is narrower, but real
 * configurations use names such as `testnqn`, and Linux takes them.
 */
export function isUsableNqn(nqn: string): boolean {
  return /^[^\p{Cc}]+$/u.test(nqn) && Buffer.byteLength(nqn) <= MAX_NQN_BYTES;
}
