import {
  type ConnectedNamespace,
  type NamespaceData,
  namespaceDataOf,
  type NamespacePath,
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
  };
}
