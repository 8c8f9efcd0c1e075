import { defineLayout, u32, u64 } from "@nvmeof/wire";
import { Command, highDword, lowDword } from "./command.js";

/** In dword 12: the data must be on the medium before the command completes. */
export const FORCE_UNIT_ACCESS = 1 << 30;
/** In Dataset Management's dword 11. */
export const DSM_DEALLOCATE = 1 << 2;

/** NLB has 16 bits. */
export const MAX_BLOCKS_PER_COMMAND = 65_536;

export const DsmRange = defineLayout(16, { attributes: u32(0), blocks: u32(4), slba: u64(8) });

/** A Read, Write, Compare or Write Zeroes of `blocks` blocks from `slba`. */
export function blockCommand(opcode: number, nsid: number, slba: number, blocks: number): Command {
  const command = new Command();
  command.opcode = opcode;
  command.nsid = nsid;
  command.cdw10 = lowDword(slba);
  command.cdw11 = highDword(slba);
  command.cdw12 = blocks - 1;
  return command;
}
