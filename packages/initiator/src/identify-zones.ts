import {
  Cns,
  CommandSet,
  formatChoiceOf,
  type IdentifyNamespace,
  IdentifyZonedController,
  IdentifyZonedNamespace,
  MAX_BLOCKS_PER_COMMAND,
  NO_ZONE_LIMIT,
  PAGE_BYTES,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";

/** What a zoned namespace says of its zones. A limit is `Infinity` where there is none. */
export interface ZoningInfo {
  readonly zoneBytes: number;
  readonly maxOpen: number;
  readonly maxActive: number;
  /** The most data in one Zone Append. */
  readonly maxAppendBytes: number;
}

/** Reads one of the Identify structures of a command set. */
type Identify = (cns: number, nsid: number, csi: number) => Task<Uint8Array>;

export function* identifyZones(
  identify: Identify,
  nsid: number,
  namespace: IdentifyNamespace,
  maxTransferBytes: number,
): Task<ZoningInfo> {
  const { mor, mar, lbafe } = IdentifyZonedNamespace.decode(
    yield* identify(Cns.commandSetNamespace, nsid, CommandSet.zoned),
  );
  const { zasl } = IdentifyZonedController.decode(
    yield* identify(Cns.commandSetController, 0, CommandSet.zoned),
  );
  const format = formatChoiceOf(namespace).index;
  const { ds, ms } = namespace.lbafs[format]!;
  const limitOf = (field: number): number => (field === NO_ZONE_LIMIT ? Infinity : field + 1);
  const appendBytes = Math.min(zasl === 0 ? Infinity : PAGE_BYTES * 2 ** zasl, maxTransferBytes);
  const appendBlocks = Math.min(Math.floor(appendBytes / (2 ** ds + ms)), MAX_BLOCKS_PER_COMMAND);
  return {
    zoneBytes: Number(lbafe[format]!.zsze) * 2 ** ds,
    maxOpen: limitOf(mor),
    maxActive: limitOf(mar),
    maxAppendBytes: appendBlocks * 2 ** ds,
  };
}
