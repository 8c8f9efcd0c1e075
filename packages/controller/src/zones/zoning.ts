import { ZoneTable } from "./zone-table.js";

/** How a namespace is cut into zones. Sizes are in bytes of data, and so hold for any block format. */
export interface Zoning {
  readonly zoneBytes: number;
  readonly capacityBytes: number;
  /** Undefined for no limit. */
  readonly maxOpen?: number;
  readonly maxActive?: number;
}

/** The zones of a namespace with this many blocks of this size, all empty. */
export function emptyZones(zoning: Zoning, blockCount: number, blockBytes: number): ZoneTable {
  const { zoneBytes, capacityBytes, maxOpen = Infinity, maxActive = Infinity } = zoning;
  const [zoneBlocks, capacityBlocks] = [zoneBytes / blockBytes, capacityBytes / blockBytes];
  const count = blockCount / zoneBlocks;
  return new ZoneTable({ count, zoneBlocks, capacityBlocks, maxOpen, maxActive });
}
