import { ZoneTable } from "./zone-table.js";

/** How a namespace is cut into zones. Sizes are in bytes of data, and so hold for any block format. */
export interface Zoning {
  readonly zoneBytes: number;
  readonly capacityBytes: number;
  /** Undefined for no limit. */
  readonly maxOpen?: number;
  readonly maxActive?: number;
}

const CREATED_ZONE_BYTES = 4 * 1024 ** 2;
/** Namespace Management has no field for a zone's size, so all that hosts create have the same zones. */
export const CREATED_ZONING: Zoning = {
  zoneBytes: CREATED_ZONE_BYTES,
  capacityBytes: CREATED_ZONE_BYTES,
};

/** The zones of a namespace with this many blocks of this size, all empty. */
export function emptyZones(zoning: Zoning, blockCount: number, blockBytes: number): ZoneTable {
  const { zoneBytes, capacityBytes, maxOpen = Infinity, maxActive = Infinity } = zoning;
  const [zoneBlocks, capacityBlocks] = [zoneBytes / blockBytes, capacityBytes / blockBytes];
  const count = blockCount / zoneBlocks;
  return new ZoneTable({ count, zoneBlocks, capacityBlocks, maxOpen, maxActive });
}
