/** The formats that a namespace can have, and how a host learns of them and chooses one. */

import {
  type BlockFormat,
  extendedBytesOf,
  type FormatChoice,
  formatFieldsOf,
  type IdentifyNamespace,
  isSameLbaFormat,
  type LbaFormat,
  type ProtectionType,
  Status,
} from "@nvmeof/nvme";

const BLOCK_SIZES = [512, 4096] as const;
export const METADATA_SIZES = [8, 16, 64] as const;

export const PLAIN_LBA_FORMATS: readonly LbaFormat[] = BLOCK_SIZES.map((blockBytes) => ({
  blockBytes,
  metadataBytes: 0,
}));

/** Scripts name a format by its place in this list, so the order must stay. */
export const ALL_LBA_FORMATS: readonly LbaFormat[] = [
  ...PLAIN_LBA_FORMATS,
  ...BLOCK_SIZES.flatMap((blockBytes) =>
    METADATA_SIZES.map((metadataBytes) => ({ blockBytes, metadataBytes })),
  ),
];

/** Metadata Capabilities: it travels in extended blocks. A fabric has no way for a separate buffer. */
const MC_EXTENDED = 1;
/** End-to-end Data Protection Capabilities: types 1 to 3, first or last in the metadata. */
const DPC_ALL = 0b1_1111;

/** What Identify Namespace says of the formats on offer, and of the one in use if there is one. */
export function describeFormats(
  lbaFormats: readonly LbaFormat[],
  format?: BlockFormat,
): Partial<IdentifyNamespace> {
  return {
    nlbaf: lbaFormats.length - 1,
    lbafs: lbaFormats.map((each) => ({
      ms: each.metadataBytes,
      ds: Math.log2(each.blockBytes),
      rp: 0,
    })),
    ...(lbaFormats.some((each) => each.metadataBytes > 0) && { mc: MC_EXTENDED, dpc: DPC_ALL }),
    ...(format &&
      formatFieldsOf({
        ...format,
        index: lbaFormats.findIndex((each) => isSameLbaFormat(each, format)),
        isExtended: format.metadataBytes > 0,
      })),
  };
}

/** The format that a host has chosen from those on offer, or the status with which to refuse it. */
export function chosenFormat(
  lbaFormats: readonly LbaFormat[],
  { index, isExtended, protection, isProtectionFirst }: FormatChoice,
): BlockFormat | number {
  const sizes = lbaFormats[index];
  if (protection > 3) return Status.invalidField;
  if (!sizes) return Status.invalidFormat;
  if (sizes.metadataBytes > 0 ? !isExtended : protection !== 0) return Status.invalidFormat;
  return {
    blockBytes: sizes.blockBytes,
    metadataBytes: sizes.metadataBytes,
    protection: protection as ProtectionType,
    isProtectionFirst: protection !== 0 && isProtectionFirst,
  };
}

/** The size of the store that holds `sizeBytes` of data in this format, with their metadata. */
export function storeBytesFor(format: LbaFormat, sizeBytes: number): number {
  return (sizeBytes / format.blockBytes) * extendedBytesOf(format);
}

/** Whether so much data is whole blocks of this format, in a store whose offsets are all exact. */
export function fitsFormat(format: LbaFormat, sizeBytes: number): boolean {
  return sizeBytes % format.blockBytes === 0 && storeBytesFor(format, sizeBytes) <= 2 ** 53;
}
