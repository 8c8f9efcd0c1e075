import {
  DiscoveryEntry,
  DiscoveryHeader,
  DYNAMIC_CONTROLLER,
  MAX_ADMIN_QUEUE_ENTRIES,
} from "@nvmeof/nvme";
import { assert } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import type { DirectoryRecord } from "../directory.js";

function recordsFor({ target, attachment }: Controller): readonly DirectoryRecord[] {
  assert(attachment.model === "message", "discovery happens on a fabric");
  return target.directory.recordsFor(attachment);
}

export function discoveryLogBytes(controller: Controller): number {
  return DiscoveryHeader.size + recordsFor(controller).length * DiscoveryEntry.size;
}

/** The discovery log from `offset` on. Only the records that `length` reaches are encoded. */
export function encodeDiscoveryLog(
  controller: Controller,
  offset: number,
  length: number,
): Uint8Array {
  const records = recordsFor(controller);
  const { size } = DiscoveryEntry;
  const first = Math.floor(Math.max(offset - DiscoveryHeader.size, 0) / size);
  const end = Math.ceil(Math.max(offset + length - DiscoveryHeader.size, 0) / size);
  const entries = records.slice(first, end).map(({ port, ...subsystem }) =>
    DiscoveryEntry.encode({
      ...port,
      ...subsystem,
      cntlid: DYNAMIC_CONTROLLER,
      asqsz: MAX_ADMIN_QUEUE_ENTRIES,
    }),
  );
  const header = DiscoveryHeader.encode({
    genctr: BigInt(controller.target.generation),
    numrec: BigInt(records.length),
  });
  return Buffer.concat([header, ...entries]).subarray(offset - first * size);
}
