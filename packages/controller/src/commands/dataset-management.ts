import { DSM_DEALLOCATE, Status, type StatusCallback } from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { end, flushBlocks } from "./blocks.js";
import { makeDurable, mustPersist } from "./medium.js";
import type { BlockRange } from "./range-list.js";

/** Deallocates the ranges one after another, if the command has the Deallocate attribute. */
export function datasetManagement(
  request: Request,
  namespace: ServedNamespace,
  ranges: BlockRange[],
): void {
  const { command, queue } = request;
  const { store, cache } = namespace;
  const isDurable = mustPersist(request);
  const next: StatusCallback = (status) => {
    // The other attributes are hints about access, which no store here has a use for.
    const range = command.cdw11 & DSM_DEALLOCATE ? ranges.shift() : undefined;
    // Once the queue has gone, its host may be writing to these blocks through another.
    if (status !== Status.success || !queue.isOpen) end(request, status);
    else if (range) deallocate(range);
    else if (isDurable && !cache) flushBlocks(request, store);
    else end(request, status);
  };
  const deallocate = ({ slba, blocks }: BlockRange): void =>
    namespace.deallocate(slba, blocks, (status) => {
      // A volatile cache flushes these blocks alone. Any other store is flushed once, at the end.
      if (isDurable && cache && status === Status.success)
        makeDurable(namespace, slba, blocks, next);
      else next(status);
    });
  next(Status.success);
}
