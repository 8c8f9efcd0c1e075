import {
  type Command,
  CommandFlags,
  DSM_DEALLOCATE,
  DsmRange,
  Status,
  type StatusCallback,
} from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { atStore, namespaceOf } from "./access.js";
import { end, endChange } from "./blocks.js";

const MAX_RANGES = 256;

export interface BlockRange {
  readonly slba: number;
  readonly blocks: number;
}

export function datasetManagement(request: Request): void {
  const namespace = namespaceOf(request);
  if (!namespace) return;
  request.receive(rangeListBytes(request.command), (data) =>
    atStore(request, namespace, data, deallocate),
  );
}

/** The list may be longer than its ranges: Linux always sends room for as many as there can be. */
export function rangeListBytes(command: Command): number {
  const { flags, sglLength } = command;
  const offered = (flags & CommandFlags.psdtMask) === CommandFlags.psdtSgl ? sglLength : 0;
  const needed = rangeCountOf(command) * DsmRange.size;
  return Math.max(needed, Math.min(offered, MAX_RANGES * DsmRange.size));
}

export function decodeRanges(command: Command, list: Uint8Array): BlockRange[] {
  const length = rangeCountOf(command);
  return Array.from({ length }, (_, i) => DsmRange.decode(list, i * DsmRange.size))
    .map(({ slba, blocks }) => ({ slba: Number(slba), blocks }))
    .filter(({ blocks }) => blocks > 0);
}

function rangeCountOf({ cdw10 }: Command): number {
  return (cdw10 & 0xff) + 1;
}

function deallocate(request: Request, namespace: AttachedNamespace, list: Uint8Array): void {
  const { command, queue } = request;
  const { store, blockBytes } = namespace;
  const ranges = decodeRanges(command, list);
  if (!ranges.every(({ slba, blocks }) => namespace.contains(slba, blocks))) {
    request.refuse(Status.lbaOutOfRange);
    return;
  }
  const next: StatusCallback = (status) => {
    // The other attributes are hints about access, which no store here has a use for.
    const range = command.cdw11 & DSM_DEALLOCATE ? ranges.shift() : undefined;
    // Once the queue has gone, its host may be writing to these blocks through another.
    if (status !== Status.success || !queue.isOpen) end(request, status);
    else if (!range) endChange(request, store, status);
    else store.deallocate(range.slba * blockBytes, range.blocks * blockBytes, next);
  };
  next(Status.success);
}
