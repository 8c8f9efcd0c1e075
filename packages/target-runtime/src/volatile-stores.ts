/** The stores that keep nothing once the target has stopped, and so need nothing of a platform. */

import { DEFAULT_BLOCK_BYTES, DEFAULT_NAMESPACE_BYTES } from "@nvmeof/config";
import {
  ALL_LBA_FORMATS,
  MemoryStore,
  NullStore,
  type PagePool,
  PLAIN_LBA_FORMATS,
  storeBytesFor,
} from "@nvmeof/controller";
import type { LbaFormat, Store } from "@nvmeof/nvme";
import { finished, type Task } from "@nvmeof/wire";
import type { StoreProvider } from "./platform.js";

type Resizable = Store & { sizeBytes: number };

function providerOf(
  create: (sizeBytes: number) => Resizable,
  lbaFormats: readonly LbaFormat[],
  newUuid: () => string,
): StoreProvider {
  return (spec) => {
    const { sizeBytes = DEFAULT_NAMESPACE_BYTES, blockBytes = DEFAULT_BLOCK_BYTES } = spec;
    const { metadataBytes = 0, uuid = newUuid() } = spec;
    const store = create(storeBytesFor({ blockBytes, metadataBytes }, sizeBytes));
    const resize = (newBytes: number): Task<void> => {
      // What lies past the new end is freed, so it reads as zeroes if the store grows again.
      const lostBytes = store.sizeBytes - newBytes;
      if (lostBytes > 0) store.deallocate(newBytes, lostBytes, () => undefined);
      store.sizeBytes = newBytes;
      return finished(undefined);
    };
    return finished({ store, uuid, blockBytes, lbaFormats, resize, close: () => resize(0) });
  };
}

/** All memory stores of one target share `pool`, and with it one cap. */
export function volatileStores(
  pool: PagePool,
  newUuid: () => string,
): Record<"memory" | "null", StoreProvider> {
  return {
    memory: providerOf((sizeBytes) => new MemoryStore(sizeBytes, pool), ALL_LBA_FORMATS, newUuid),
    null: providerOf((sizeBytes) => new NullStore(sizeBytes), PLAIN_LBA_FORMATS, newUuid),
  };
}
