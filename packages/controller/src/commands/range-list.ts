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

/** How one command lays its list out. */
interface ListFormat {
  readonly entryBytes: number;
  isKnown(command: Command): boolean;
  /** From the Number of Ranges field, which counts from zero. */
  countOf(command: Command): number;
  rangesOf(command: Command, list: Uint8Array, offsets: readonly number[]): BlockRange[];
}

const DATASET_MANAGEMENT: ListFormat = {
  entryBytes: DsmRange.size,
  isKnown: () => true,
  countOf: ({ cdw10 }) => (cdw10 & 0xff) + 1,
  rangesOf: (_, list, offsets) =>
    offsets
      .map((at) => DsmRange.decode(list, at))
      .map(({ slba, blocks }) => ({ slba: Number(slba), blocks }))
      .filter(({ blocks }) => blocks > 0),
};

const COPY: ListFormat = {
  entryBytes: CopyRange.size,
  // Copy names the Descriptor Format of its list.
  isKnown: ({ cdw12 }) => ((1 << ((cdw12 >>> 8) & 0xf)) & COPY_FORMATS) !== 0,
  countOf: ({ cdw12 }) => (cdw12 & 0xff) + 1,
  /** The destination, which is as long as all the sources together, and then the sources. */
  rangesOf(command, list, offsets) {
    const sources = offsets.map((at) => {
      const { slba, nlb, ...source } = CopyRange.decode(list, at);
      return { slba: Number(slba), blocks: nlb + 1, source };
    });
    const blocks = sources.reduce((sum, each) => sum + each.blocks, 0);
    return [{ slba: command.slba, blocks }, ...sources];
  },
};

const listFormatOf = ({ opcode }: Command): ListFormat =>
  opcode === IoOpcode.copy ? COPY : DATASET_MANAGEMENT;

export function hasKnownListFormat(command: Command): boolean {
  return listFormatOf(command).isKnown(command);
}

/** The list may be longer than its ranges: Linux always sends room for as many as there can be. */
export function rangeListBytes(command: Command): number {
  const format = listFormatOf(command);
  const { flags, sglLength } = command;
  const offered = (flags & CommandFlags.psdtMask) === CommandFlags.psdtSgl ? sglLength : 0;
  const { entryBytes } = format;
  return Math.max(format.countOf(command) * entryBytes, Math.min(offered, MAX_RANGES * entryBytes));
}

export function decodeRanges(command: Command, list: Uint8Array): BlockRange[] {
  const format = listFormatOf(command);
  const offsets = Array.from({ length: format.countOf(command) }, (_, i) => i * format.entryBytes);
  return format.rangesOf(command, list, offsets);
}
