export const COMMAND_BYTES = 64;

/** The one opcode of all Fabrics commands, on any queue. Their `fctype` tells them apart. */
export const FABRICS_OPCODE = 0x7f;

/** The broadcast namespace ID, which stands for every namespace. */
export const ALL_NAMESPACES = 0xffffffff;

/** Bits of a command's second byte. */
export const CommandFlags = {
  /**
   * Fused Operation (FUSE): whether this is the first or second of two commands that run as one.
   */
  fuseMask: 0x03,
  fuseFirst: 0x01,
  fuseSecond: 0x02,
  /**
   * PRP or SGL for Data Transfer (PSDT): whether the data pointer holds Physical Region Page
   * entries, as on PCIe, or a Scatter Gather List descriptor, as on every fabric.
   */
  psdtMask: 0xc0,
  psdtSgl: 0x40,
} as const;

/** The last byte of a Scatter Gather List (SGL) descriptor: its type, then its subtype. */
export const SglType = {
  /** The data follows the command in its capsule, and the address is an offset into that data. */
  inCapsule: 0x01,
  /**
   * The data is in the host's memory, and the descriptor has the key with which RDMA reaches it.
   */
  keyed: 0x40,
  /** The same, and the host would like the response to invalidate the key. */
  keyedInvalidate: 0x4f,
  /** The transport moves the data in its own way, so the descriptor gives only a length. */
  transport: 0x5a,
} as const;

/** A keyed descriptor's length has 24 bits, to make room for its key. */
export const MAX_KEYED_BYTES = 0xffffff;

/** Where each field of a command starts, for errors that name the field at fault. */
export const CommandField = {
  opcode: 0,
  flags: 1,
  nsid: 4,
  dptr: 24,
  cdw10: 40,
  cdw11: 44,
  cdw12: 48,
  cdw13: 52,
  cdw14: 56,
} as const;

/**
 * Which way a command's data moves. The standard puts this in the two low bits of every opcode, so
 * a transport can move the data of a command that it does not know.
 */
export const DataDirection = { none: 0, toController: 1, toHost: 2 } as const;

const TWO_TO_32 = 2 ** 32;

/** Joins two dwords. Exact up to 2^53; beyond that it rounds, but never to below 2^53. */
export const joinDwords = (low: number, high: number): number => low + high * TWO_TO_32;
export const lowDword = (value: number): number => value >>> 0;
export const highDword = (value: number): number => Math.floor(value / TWO_TO_32);

/** A submission queue entry, dword by dword. Dwords 6 to 9 are the data pointer. */
export class Command {
  opcode = 0;
  flags = 0;
  /** The Command Identifier, which is unique among a queue's outstanding commands. */
  cid = 0;
  /** The Namespace Identifier: which namespace the command is for, or 0 for none. */
  nsid = 0;
  cdw2 = 0;
  cdw3 = 0;
  cdw4 = 0;
  cdw5 = 0;
  cdw6 = 0;
  cdw7 = 0;
  cdw8 = 0;
  cdw9 = 0;
  cdw10 = 0;
  cdw11 = 0;
  cdw12 = 0;
  cdw13 = 0;
  cdw14 = 0;
  cdw15 = 0;

  static of(fields: Partial<Command>): Command {
    return Object.assign(new Command(), fields);
  }

  static decode(view: DataView, at: number): Command {
    const command = new Command();
    command.opcode = view.getUint8(at);
    command.flags = view.getUint8(at + 1);
    command.cid = view.getUint16(at + 2, true);
    command.nsid = view.getUint32(at + 4, true);
    command.cdw2 = view.getUint32(at + 8, true);
    command.cdw3 = view.getUint32(at + 12, true);
    command.cdw4 = view.getUint32(at + 16, true);
    command.cdw5 = view.getUint32(at + 20, true);
    command.cdw6 = view.getUint32(at + 24, true);
    command.cdw7 = view.getUint32(at + 28, true);
    command.cdw8 = view.getUint32(at + 32, true);
    command.cdw9 = view.getUint32(at + 36, true);
    command.cdw10 = view.getUint32(at + 40, true);
    command.cdw11 = view.getUint32(at + 44, true);
    command.cdw12 = view.getUint32(at + 48, true);
    command.cdw13 = view.getUint32(at + 52, true);
    command.cdw14 = view.getUint32(at + 56, true);
    command.cdw15 = view.getUint32(at + 60, true);
    return command;
  }

  encode(view: DataView, at: number): void {
    view.setInt32(at, this.opcode | (this.flags << 8) | (this.cid << 16), true);
    view.setUint32(at + 4, this.nsid, true);
    view.setUint32(at + 8, this.cdw2, true);
    view.setUint32(at + 12, this.cdw3, true);
    view.setUint32(at + 16, this.cdw4, true);
    view.setUint32(at + 20, this.cdw5, true);
    view.setUint32(at + 24, this.cdw6, true);
    view.setUint32(at + 28, this.cdw7, true);
    view.setUint32(at + 32, this.cdw8, true);
    view.setUint32(at + 36, this.cdw9, true);
    view.setUint32(at + 40, this.cdw10, true);
    view.setUint32(at + 44, this.cdw11, true);
    view.setUint32(at + 48, this.cdw12, true);
    view.setUint32(at + 52, this.cdw13, true);
    view.setUint32(at + 56, this.cdw14, true);
    view.setUint32(at + 60, this.cdw15, true);
  }

  get isFabrics(): boolean {
    return this.opcode === FABRICS_OPCODE;
  }

  /** The Fabrics Command Type, which a Fabrics command keeps where others keep the NSID. */
  get fctype(): number {
    return this.nsid & 0xff;
  }

  /** A `DataDirection`: the two low bits of the opcode, or of a Fabrics command's type. */
  get direction(): number {
    return (this.isFabrics ? this.fctype : this.opcode) & 3;
  }

  /** The first Physical Region Page (PRP) entry: the address at which the data starts. */
  get prp1(): number {
    return joinDwords(this.cdw6, this.cdw7);
  }

  /**
   * The address of the data's second page, or of a list of its pages if there are more than two.
   */
  get prp2(): number {
    return joinDwords(this.cdw8, this.cdw9);
  }

  get sglAddress(): number {
    return this.prp1;
  }

  get sglLength(): number {
    return this.sglType >> 4 === SglType.keyed >> 4 ? this.cdw8 & MAX_KEYED_BYTES : this.cdw8;
  }

  get sglKey(): number {
    return ((this.cdw8 >>> 24) | (this.cdw9 << 8)) >>> 0;
  }

  get sglType(): number {
    return this.cdw9 >>> 24;
  }

  /** The Starting LBA: the address of the first logical block that the command names. */
  get slba(): number {
    return joinDwords(this.cdw10, this.cdw11);
  }

  /** The Number of Logical Blocks (NLB). The field counts from zero, and this from one. */
  get blockCount(): number {
    return (this.cdw12 & 0xffff) + 1;
  }

  setPrps(prp1: number, prp2: number): void {
    this.cdw6 = lowDword(prp1);
    this.cdw7 = highDword(prp1);
    this.cdw8 = lowDword(prp2);
    this.cdw9 = highDword(prp2);
  }

  /** Describes `length` bytes at offset 0 with one SGL descriptor. */
  setSgl(type: number, length: number): void {
    this.flags = (this.flags & ~CommandFlags.psdtMask) | CommandFlags.psdtSgl;
    this.cdw6 = 0;
    this.cdw7 = 0;
    this.cdw8 = length;
    this.cdw9 = (type << 24) >>> 0;
  }

  /** Describes `length` bytes of the host's memory with one keyed SGL descriptor. */
  setKeyedSgl(type: number, length: number, key: number, address: bigint): void {
    this.setSgl(type, (length | (key << 24)) >>> 0);
    this.cdw6 = Number(BigInt.asUintN(32, address));
    this.cdw7 = Number(address >> 32n);
    this.cdw9 += key >>> 8;
  }
}
