import { DSM_DEALLOCATE, Status, type StatusCallback } from "@nvmeof/nvme";
import type { Namespace } from "../namespace.js";
import type { Request } from "../request.js";
import { end, endChange } from "./blocks.js";
import type { BlockRange } from "./range-list.js";

/** Deallocates the ranges one after another, if the command has the Deallocate attribute. */
export function datasetManagement(
  request: Request,
  { store, blockBytes }: Namespace,
  ranges: BlockRange[],
): void {
  const { command, queue } = request;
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
