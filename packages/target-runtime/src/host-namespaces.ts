import { type NamespaceProvider, type PagePool, storableBytesIn } from "@nvmeof/controller";
import type { Namespaces } from "./namespaces.js";

/** Has hosts add and remove namespaces just as the operator's verbs do, and in turn with those. */
export function namespaceProviderOf(
  namespaces: Namespaces,
  pool: PagePool,
  inTurn: NamespaceProvider["inTurn"],
): NamespaceProvider {
  return {
    capacityBytes: storableBytesIn(pool),
    created: namespaces.created,
    inTurn,
    add: (subsystem, wanted) =>
      namespaces.add(subsystem, {
        ...{ nsid: undefined, uuid: undefined, store: "memory", file: undefined, isScratch: true },
        ...wanted,
      }),
    remove: (subsystem, namespace) => namespaces.remove(subsystem, namespace),
  };
}
