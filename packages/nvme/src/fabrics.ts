import { defineLayout, octets, text, u16 } from "@nvmeof/wire";
import { Command, FABRICS_OPCODE } from "./command.js";

/** Fabrics Command Type (FCTYPE). A property is what a controller on a bus has as a register. */
export const FabricsType = {
  propertySet: 0x00,
  connect: 0x01,
  propertyGet: 0x04,
  authenticationSend: 0x05,
  authenticationReceive: 0x06,
} as const;

/** The NVMe Qualified Name (NQN) under which every discovery service answers. */
export const DISCOVERY_NQN = "nqn.2014-08.org.nvmexpress.discovery";
export const MAX_NQN_BYTES = 223;

/** The controller ID with which a host asks for a new controller. */
export const DYNAMIC_CONTROLLER = 0xffff;
/** Higher controller IDs are reserved. */
export const MAX_CONTROLLER_ID = 0xffef;

/**
 * Bits of Connect Attributes (CATTR): the queue's priority class, and whether the host can do
 * without the submission queue's head pointer in completions.
 */
export const ConnectAttribute = { priorityMask: 0x3, disableSqFlowControl: 0x4 } as const;
/**
 * Bits of Connect's result that say what the host must do before it goes on: Authentication
 * Transaction Required (ATR), and Authentication and Secure Channel Required (ASCR).
 */
export const ConnectDemand = { authenticate: 1 << 17, concatenateSecureChannel: 1 << 18 } as const;

/**
 * Dword 10 of Authentication Send and Receive. From the top, it holds the Security Protocol (SECP)
 * of NVMe's in-band authentication, and two protocol-specific bytes that select DH-HMAC-CHAP.
 */
export const AUTHENTICATION_PROTOCOL = 0xe9_01_01_00;

/** Where Connect's fields start, for the response that names an invalid parameter. */
export const ConnectField = { recfmt: 40, qid: 42, sqsize: 44 } as const;

/** The data of a Connect, which says who is connecting to what. */
export const ConnectData = defineLayout(1024, {
  /** The Host Identifier, by which reservations know the host on all of its paths. */
  hostid: octets(0, 16),
  /** The controller that an I/O queue is to join. An admin queue gives `DYNAMIC_CONTROLLER`. */
  cntlid: u16(16),
  subnqn: text(256, 256, "\0"),
  hostnqn: text(512, 256, "\0"),
});

export interface ConnectFields {
  /** Record Format, of which only 0 is defined. */
  readonly recfmt: number;
  /** Queue ID: 0 creates a controller with its admin queue, and any other adds an I/O queue. */
  readonly qid: number;
  /** Submission Queue Size: the number of entries, counted from zero. */
  readonly sqsize: number;
  /** Bits of `ConnectAttribute`. */
  readonly cattr: number;
  /** Keep Alive Timeout, in milliseconds: how long the controller outlives a silent host. */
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

/** An Authentication Send or Receive of `bytes` bytes. */
export function authenticationCommand(fctype: number, bytes: number): Command {
  const cdw10 = AUTHENTICATION_PROTOCOL;
  return Command.of({ opcode: FABRICS_OPCODE, nsid: fctype, cdw10, cdw11: bytes });
}

export function isAuthentication(command: Command): boolean {
  if (!command.isFabrics) return false;
  const { fctype } = command;
  return fctype === FabricsType.authenticationSend || fctype === FabricsType.authenticationReceive;
}

/**
 * Whether `nqn` can travel in a Connect. The standard's grammar is narrower, but real
 * configurations use names such as `testnqn`, and Linux takes them.
 */
export function isUsableNqn(nqn: string): boolean {
  return /^[^\p{Cc}]+$/u.test(nqn) && Buffer.byteLength(nqn) <= MAX_NQN_BYTES;
}
