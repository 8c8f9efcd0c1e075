import type { Store } from "@nvmeof/nvme";

/** NN: the highest NSID that a subsystem may use. */
export const MAX_NSID = 65_535;

export interface Namespace {
  readonly nsid: number;
  readonly blockBytes: number;
  /** Its 16 bytes are the NGUID as well. */
  readonly uuid: string;
  /** At most 2^53 bytes, so that every offset is an exact number. */
  readonly store: Store;
}

export function blockCountOf({ store, blockBytes }: Namespace): number {
  return Math.floor(store.sizeBytes / blockBytes);
}

/** An SLBA beyond 2^53 arrives rounded, but still far past the end, so the answer is exact. */
export function containsBlocks(namespace: Namespace, slba: number, blocks: number): boolean {
  return slba + blocks <= blockCountOf(namespace);
}
