import {
  type ConnectedNamespace,
  type NamespaceData,
  namespaceDataOf,
  type NamespacePath,
  type Zone,
  type ZoneLayout,
  zoneLayoutOf,
  type ZoneQuery,
} from "@nvmeof/host-runtime";
import { promised } from "@nvmeof/live";

/** A namespace of a subsystem. I/O is split at MDTS, and retried on any path that will serve. */
export interface Namespace {
  readonly nsid: number;
  /** Bytes of data in a block. */
  readonly blockSize: number;
  /** Bytes of metadata that go with each block. `read` and `write` deal in the data alone. */
  readonly metadata: number;
  /** The type of its protection information, from 1 to 3, or 0 for none. */
  readonly protection: number;
  /** Bytes in all. It follows a resize. */
  readonly size: number;
  /** The target has said that nobody will miss its data. */
  readonly scratch: boolean;
  readonly identify: NamespaceData;
  /** The paths that lead to it: none, once it has been removed or given another format. */
  readonly paths: readonly NamespacePath[];
  read(lba: number, blocks: number): Promise<Uint8Array>;
  /** `data` is whole blocks, and must be left alone until the write has settled. */
  write(lba: number, data: Uint8Array): Promise<void>;
  trim(lba: number, blocks: number): Promise<void>;
  flush(): Promise<void>;

  /** Undefined unless it is zoned, which the methods below need. */
  readonly zones: ZoneLayout | undefined;
  reportZones(query?: ZoneQuery): Promise<Zone[]>;
  /** Writes at the write pointer of the zone that starts at `lba`, and gives the LBA of the data. */
  append(lba: number, data: Uint8Array): Promise<number>;
  /** Empties the zone that starts at `lba`, or all zones. */
  resetZone(lba: number | "all"): Promise<void>;
  /** `all` opens the closed zones. */
  openZone(lba: number | "all"): Promise<void>;
  /** `all` closes the open zones. */
  closeZone(lba: number | "all"): Promise<void>;
  /** Makes a zone full. `all` finishes the open and the closed zones. */
  finishZone(lba: number | "all"): Promise<void>;
}

export function namespaceOf(namespace: ConnectedNamespace): Namespace {
  const { nsid, blockBytes, format, isScratch } = namespace.info;
  return {
    nsid,
    blockSize: blockBytes,
    metadata: format.metadataBytes,
    protection: format.protection,
    scratch: isScratch,
    get size() {
      return namespace.info.sizeBytes;
    },
    get identify() {
      return namespaceDataOf(namespace.info);
    },
    get paths() {
      return namespace.paths;
    },
    read: (lba, blocks) => promised(namespace.read(lba, blocks)),
    write: (lba, data) => promised(namespace.write(lba, data)),
    trim: (lba, blocks) => promised(namespace.trim(lba, blocks)),
    flush: () => promised(namespace.flush()),
    zones: zoneLayoutOf(namespace.info),
    reportZones: (query = {}) => promised(namespace.reportZones(query)),
    append: (lba, data) => promised(namespace.append(lba, data)),
    resetZone: (lba) => promised(namespace.manageZones("reset", lba)),
    openZone: (lba) => promised(namespace.manageZones("open", lba)),
    closeZone: (lba) => promised(namespace.manageZones("close", lba)),
    finishZone: (lba) => promised(namespace.manageZones("finish", lba)),
  };
}
