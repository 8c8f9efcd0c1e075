import { randomUUID } from "node:crypto";
import { MemoryStore, PagePool } from "@nvmeof/controller";

/** Adds a zoned namespace of 512-byte blocks to a lab's subsystem. */
export function addZoned(
  lab,
  nsid,
  { count, metadataBytes = 0, protection, isScratch, ...zoning },
) {
  const { zoneBytes, capacityBytes = zoneBytes } = zoning;
  const storeBytes = ((count * zoneBytes) / 512) * (512 + metadataBytes);
  return lab.subsystem.addNamespace({
    ...{ nsid, uuid: randomUUID(), blockBytes: 512, metadataBytes, protection, isScratch },
    store: new MemoryStore(storeBytes, new PagePool(Infinity)),
    zoning: { ...zoning, capacityBytes },
  });
}
