/** The ranges of a command that carries them as its data, as Dataset Management does. */

import { type Command, CommandFlags, DsmRange } from "@nvmeof/nvme";

const MAX_RANGES = 256;

export interface BlockRange {
  /** The Starting LBA: the address of the range's first logical block. */
  readonly slba: number;
  readonly blocks: number;
}

/** The list may be longer than its ranges: Linux always sends room for as many as there can be. */
export function rangeListBytes(command: Command): number {
  const { flags, sglLength } = command;
  const offered = (flags & CommandFlags.psdtMask) === CommandFlags.psdtSgl ? sglLength : 0;
  const needed = rangeCountOf(command) * DsmRange.size;
  return Math.max(needed, Math.min(offered, MAX_RANGES * DsmRange.size));
}

export function decodeRanges(command: Command, list: Uint8Array): BlockRange[] {
  const length = rangeCountOf(command);
  return Array.from({ length }, (_, i) => DsmRange.decode(list, i * DsmRange.size))
    .map(({ slba, blocks }) => ({ slba: Number(slba), blocks }))
    .filter(({ blocks }) => blocks > 0);
}

/** The Number of Ranges field counts from zero. */
function rangeCountOf({ cdw10 }: Command): number {
  return (cdw10 & 0xff) + 1;
}
