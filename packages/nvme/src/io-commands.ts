import { byOpcode, type CommandFacts, opcodesOf } from "./command-facts.js";
import { Oncs } from "./identify.js";

/** Every field is required, because a controller decides from each whether to make a check. */
export interface IoCommandFacts extends CommandFacts {
  /**
   * It may change what logical blocks hold, so a write protected namespace refuses it. The Commands
   * Supported and Effects log reports this as Logical Block Content Change (LBCC).
   */
  readonly changesBlocks: boolean;
  /**
   * How it names logical blocks. A `single` range is the Starting LBA and the Number of Logical
   * Blocks in dwords 10 to 12. A `list` of ranges is the command's data.
   */
  readonly range: "none" | "single" | "list";
  /**
   * Which reservations forbid it to a host that they exclude. Every type forbids the `write` group,
   * and the Exclusive Access types forbid the `read` group too. The reservation commands are in
   * neither group, since each has rules of its own.
   */
  readonly reservationGroup: "read" | "write" | "none";
  /** The bit of `Oncs` by which a controller offers it, or 0 if every controller must have it. */
  readonly oncsBit: number;
}

/** The I/O commands of the NVM Command Set, whose namespaces are plain disks. */
export const NVM_COMMANDS = {
  flush: {
    opcode: 0x00,
    isHarmless: true,
    changesBlocks: false,
    range: "none",
    reservationGroup: "write",
    oncsBit: 0,
  },
  write: {
    opcode: 0x01,
    isHarmless: false,
    changesBlocks: true,
    range: "single",
    reservationGroup: "write",
    oncsBit: 0,
  },
  read: {
    opcode: 0x02,
    isHarmless: true,
    changesBlocks: false,
    range: "single",
    reservationGroup: "read",
    oncsBit: 0,
  },
  writeUncorrectable: {
    opcode: 0x04,
    isHarmless: false,
    changesBlocks: true,
    range: "single",
    reservationGroup: "write",
    oncsBit: Oncs.writeUncorrectable,
  },
  compare: {
    opcode: 0x05,
    isHarmless: true,
    changesBlocks: false,
    range: "single",
    reservationGroup: "read",
    oncsBit: Oncs.compare,
  },
  writeZeroes: {
    opcode: 0x08,
    isHarmless: false,
    changesBlocks: true,
    range: "single",
    reservationGroup: "write",
    oncsBit: Oncs.writeZeroes,
  },
  datasetManagement: {
    opcode: 0x09,
    isHarmless: false,
    changesBlocks: true,
    range: "list",
    reservationGroup: "write",
    oncsBit: Oncs.datasetManagement,
  },
  verify: {
    opcode: 0x0c,
    isHarmless: true,
    changesBlocks: false,
    range: "single",
    reservationGroup: "read",
    oncsBit: Oncs.verify,
  },
  reservationRegister: {
    opcode: 0x0d,
    isHarmless: false,
    changesBlocks: false,
    range: "none",
    reservationGroup: "none",
    oncsBit: Oncs.reservations,
  },
  reservationReport: {
    opcode: 0x0e,
    isHarmless: true,
    changesBlocks: false,
    range: "none",
    reservationGroup: "none",
    oncsBit: Oncs.reservations,
  },
  reservationAcquire: {
    opcode: 0x11,
    isHarmless: false,
    changesBlocks: false,
    range: "none",
    reservationGroup: "none",
    oncsBit: Oncs.reservations,
  },
  reservationRelease: {
    opcode: 0x15,
    isHarmless: false,
    changesBlocks: false,
    range: "none",
    reservationGroup: "none",
    oncsBit: Oncs.reservations,
  },
  copy: {
    opcode: 0x19,
    isHarmless: false,
    changesBlocks: true,
    range: "list",
    reservationGroup: "write",
    oncsBit: Oncs.copy,
  },
} as const satisfies Record<string, IoCommandFacts>;

/** What the Zoned Namespace Command Set adds to those. */
export const ZONE_COMMANDS = {
  zoneManagementSend: {
    opcode: 0x79,
    isHarmless: false,
    changesBlocks: true,
    range: "none",
    reservationGroup: "write",
    oncsBit: 0,
  },
  zoneManagementReceive: {
    opcode: 0x7a,
    isHarmless: true,
    changesBlocks: false,
    range: "none",
    reservationGroup: "read",
    oncsBit: 0,
  },
  zoneAppend: {
    opcode: 0x7d,
    isHarmless: false,
    changesBlocks: true,
    range: "single",
    reservationGroup: "write",
    oncsBit: 0,
  },
} as const satisfies Record<string, IoCommandFacts>;

const IO_COMMANDS = { ...NVM_COMMANDS, ...ZONE_COMMANDS };

export const IoOpcode = opcodesOf(IO_COMMANDS);

const BY_OPCODE = byOpcode(Object.values(IO_COMMANDS));

/** An opcode that is not described here may do anything, so it is not harmless. */
export function isHarmlessIoOpcode(opcode: number): boolean {
  return BY_OPCODE[opcode]?.isHarmless ?? false;
}
