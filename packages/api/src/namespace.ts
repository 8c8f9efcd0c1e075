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
  /** Bytes in a block. */
  readonly blockSize: number;
  /** Bytes in all. It follows a resize. */
  readonly size: number;
  /** The target has said that nobody will miss its data. */
  readonly scratch: boolean;
  readonly identify: NamespaceData;
  /** The paths that lead to it: none, once it has been removed. */
  readonly paths: readonly NamespacePath[];
  read(lba: number, blocks: number): Promise<Uint8Array>;
  /** `data` is whole blocks, and must be left alone until the write has settled. */
  write(lba: number, data: Uint8Array): Promise<void>;
  trim(lba: number, blocks: number): Promise<void>;
  flush(): Promise<void>;
}

export function namespaceOf(namespace: ConnectedNamespace): Namespace {
  const { nsid, blockBytes, isScratch } = namespace.info;
  return {
    nsid,
    blockSize: blockBytes,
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
