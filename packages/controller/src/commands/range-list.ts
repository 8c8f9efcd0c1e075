/** The ranges of a command that carries them as its data: Dataset Management, or Copy. */

import {
  type Command,
  CommandFlags,
  CopyRange,
  DsmRange,
  IoOpcode,
  type Protection,
} from "@nvmeof/nvme";

const MAX_RANGES = 256;
/** Optional Copy Formats Supported: only Descriptor Format 0, whose guards have 16 bits. */
export const COPY_FORMATS = 1;

export interface BlockRange {
  /** The Starting LBA: the address of the range's first logical block. */
  readonly slba: number;
  readonly blocks: number;
  /** Only for a source of Copy, which is read and not changed: the tags that it should have. */
  readonly source?: Omit<Protection, "prinfo">;
}

/** Copy names the Descriptor Format of its list. */
export function hasKnownListFormat({ opcode, cdw12 }: Command): boolean {
  return opcode !== IoOpcode.copy || ((1 << ((cdw12 >>> 8) & 0xf)) & COPY_FORMATS) !== 0;
}

/** The list may be longer than its ranges: Linux always sends room for as many as there can be. */
export function rangeListBytes(command: Command): number {
  const { opcode, flags, sglLength } = command;
  const { size } = opcode === IoOpcode.copy ? CopyRange : DsmRange;
  const offered = (flags & CommandFlags.psdtMask) === CommandFlags.psdtSgl ? sglLength : 0;
  return Math.max(rangeCountOf(command) * size, Math.min(offered, MAX_RANGES * size));
}

export function decodeRanges(command: Command, list: Uint8Array): BlockRange[] {
  if (command.opcode === IoOpcode.copy) return decodeCopy(command, list);
  const length = rangeCountOf(command);
  return Array.from({ length }, (_, i) => DsmRange.decode(list, i * DsmRange.size))
    .map(({ slba, blocks }) => ({ slba: Number(slba), blocks }))
    .filter(({ blocks }) => blocks > 0);
}

/** The destination, which is as long as all the sources together, and then the sources. */
function decodeCopy(command: Command, list: Uint8Array): BlockRange[] {
  const sources = Array.from({ length: rangeCountOf(command) }, (_, i) => {
    const { slba, nlb, ...source } = CopyRange.decode(list, i * CopyRange.size);
    return { slba: Number(slba), blocks: nlb + 1, source };
  });
  const blocks = sources.reduce((sum, each) => sum + each.blocks, 0);
  return [{ slba: command.slba, blocks }, ...sources];
}

/** The Number of Ranges field counts from zero. Copy has its destination where the other has that. */
function rangeCountOf({ opcode, cdw10, cdw12 }: Command): number {
  return ((opcode === IoOpcode.copy ? cdw12 : cdw10) & 0xff) + 1;
}
