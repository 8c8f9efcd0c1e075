/** The sizes of a logical block's two parts. A namespace lists those that it can be formatted with. */
export interface LbaFormat {
  /** The bytes of data. A namespace's size, and every count of bytes read or written, is of these. */
  readonly blockBytes: number;
  /** The bytes of metadata, which follow the data. Together they are an extended block. */
  readonly metadataBytes: number;
}

/**
 * The type of end-to-end data protection, or 0 for none. The types differ in the reference tag. In
 * type 1 it is the LBA, in type 2 it counts up from where the host says, and in 3 it is not checked.
 */
export type ProtectionType = 0 | 1 | 2 | 3;

/** How a namespace's logical blocks are laid out. */
export interface BlockFormat extends LbaFormat {
  readonly protection: ProtectionType;
  /** The protection information is the first bytes of the metadata, and not the last. */
  readonly isProtectionFirst: boolean;
}

/** A format as it is given: with no metadata and no protection, unless it says otherwise. */
export type GivenFormat = Pick<BlockFormat, "blockBytes"> & Partial<BlockFormat>;

export function blockFormatOf(given: GivenFormat): BlockFormat {
  const { blockBytes, metadataBytes = 0, protection = 0, isProtectionFirst = false } = given;
  return { blockBytes, metadataBytes, protection, isProtectionFirst };
}

export function extendedBytesOf({ blockBytes, metadataBytes }: LbaFormat): number {
  return blockBytes + metadataBytes;
}

export function isSameLbaFormat(a: LbaFormat, b: LbaFormat): boolean {
  return a.blockBytes === b.blockBytes && a.metadataBytes === b.metadataBytes;
}

export function isSameFormat(a: BlockFormat, b: BlockFormat): boolean {
  const isSamePlace = a.isProtectionFirst === b.isProtectionFirst;
  return isSameLbaFormat(a, b) && a.protection === b.protection && isSamePlace;
}

/** Copies the data of each block between two buffers, whose blocks may differ in length. */
function copyData(
  from: Uint8Array,
  fromBytes: number,
  to: Uint8Array,
  toBytes: number,
): Uint8Array {
  const blockBytes = Math.min(fromBytes, toBytes);
  for (let block = 0; block * fromBytes < from.length; block++) {
    to.set(from.subarray(block * fromBytes, block * fromBytes + blockBytes), block * toBytes);
  }
  return to;
}

/** Makes extended blocks of `data`, with metadata that is all zeroes. */
export function withMetadata(format: LbaFormat, data: Uint8Array): Uint8Array {
  const extendedBytes = extendedBytesOf(format);
  const blocks = new Uint8Array((data.length / format.blockBytes) * extendedBytes);
  return copyData(data, format.blockBytes, blocks, extendedBytes);
}

/** The data alone of some extended blocks. */
export function withoutMetadata(
  format: LbaFormat,
  blocks: Uint8Array,
  into: Uint8Array = new Uint8Array((blocks.length / extendedBytesOf(format)) * format.blockBytes),
): Uint8Array {
  return copyData(blocks, extendedBytesOf(format), into, format.blockBytes);
}
