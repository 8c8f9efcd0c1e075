import { defineLayout, u16, u32, u64 } from "@nvmeof/wire";
import { Command, highDword, lowDword } from "./command.js";

/**
 * Force Unit Access (FUA), in dword 12. A write must be on the medium before it completes, and a
 * read must come from the medium.
 */
export const FORCE_UNIT_ACCESS = 1 << 30;
/**
 * The Deallocate attribute, in Dataset Management's dword 11: the host no longer needs the data.
 */
export const DSM_DEALLOCATE = 1 << 2;

/** Deallocate (DEAC), in Write Zeroes' dword 12: the blocks need take up no room afterwards. */
export const ZEROES_DEALLOCATE = 1 << 25;

/** The Number of Logical Blocks field has 16 bits, and counts from zero. */
export const MAX_BLOCKS_PER_COMMAND = 65_536;

/** One range in the data of Dataset Management. Unlike a command's, its length counts from one. */
export const DsmRange = defineLayout(16, { attributes: u32(0), blocks: u32(4), slba: u64(8) });

/** One source range in the data of Copy, in Descriptor Format 0. */
export const CopyRange = defineLayout(32, {
  slba: u64(8),
  /** The Number of Logical Blocks, counted from zero. */
  nlb: u16(16),
  /** What its protection information is checked against, as in dwords 14 and 15 of a Read. */
  referenceTag: u32(24),
  applicationTag: u16(28),
  applicationMask: u16(30),
});

/** A command that names one range, such as a Read or a Write, for `blocks` blocks from `slba`. */
export function blockCommand(opcode: number, nsid: number, slba: number, blocks: number): Command {
  const command = new Command();
  command.opcode = opcode;
  command.nsid = nsid;
  command.cdw10 = lowDword(slba);
  command.cdw11 = highDword(slba);
  command.cdw12 = blocks - 1;
  return command;
}
