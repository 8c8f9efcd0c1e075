/** The stores that keep nothing once the target has stopped, and so need nothing of a platform. */

import { DEFAULT_BLOCK_BYTES, DEFAULT_NAMESPACE_BYTES } from "@nvmeof/config";
import { MemoryStore, NullStore, type PagePool } from "@nvmeof/controller";
import type { Store } from "@nvmeof/nvme";
import { finished, type Task } from "@nvmeof/wire";
import type { StoreProvider } from "./platform.js";

type Resizable = Store & { sizeBytes: number };

function providerOf(
  create: (sizeBytes: number) => Resizable,
  newUuid: () => string,
): StoreProvider {
  return ({ sizeBytes = DEFAULT_NAMESPACE_BYTES, blockBytes = DEFAULT_BLOCK_BYTES, uuid }) => {
    const store = create(sizeBytes);
    const resize = (newBytes: number): Task<void> => {
      // What lies past the new end is freed, so it reads as zeroes if the store grows again.
      const lostBytes = store.sizeBytes - newBytes;
      if (lostBytes > 0) store.deallocate(newBytes, lostBytes, () => undefined);
      store.sizeBytes = newBytes;
      return finished(undefined);
    };
    return finished({ store, uuid: uuid ?? newUuid(), blockBytes, resize, close: () => resize(0) });
  };
}

/** All memory stores of one target share `pool`, and with it one cap. */
export function volatileStores(
  pool: PagePool,
  newUuid: () => string,
): Record<"memory" | "null", StoreProvider> {
  return {
    memory: providerOf((sizeBytes) => new MemoryStore(sizeBytes, pool), newUuid),
    null: providerOf((sizeBytes) => new NullStore(sizeBytes), newUuid),
  };
}
