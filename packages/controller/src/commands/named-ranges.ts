import { Status } from "@nvmeof/nvme";
import type { Request } from "../request.js";
import { firstBlockOf } from "../zones/write-rule.js";
import { ioDescriptorOf } from "./io.js";
import { type BlockRange, decodeRanges, hasKnownListFormat, rangeListBytes } from "./range-list.js";

/** The blocks that a command names, for a fault or a pacer that must know them before it runs. */

/**
 * Whether the command must wait for its list of ranges, which is its data. If so, this fetches the
 * list and then starts the command again, or else fails it.
 */
export function awaitsRanges(request: Request): boolean {
  const { command, queue, prefetched } = request;
  const hasList = ioDescriptorOf(request)?.range === "list" && hasKnownListFormat(command);
  if (!hasList || prefetched) return false;
  if (request.mapData(rangeListBytes(command))) request.prefetch(() => queue.start(request));
  return true;
}

/** There are none for a list that has not been fetched. */
export function rangesOf(request: Request): BlockRange[] {
  const { command, prefetched } = request;
  const range = ioDescriptorOf(request)?.range;
  if (range === "single") return [{ slba: firstBlockOf(request), blocks: command.blockCount }];
  const hasList = range === "list" && prefetched?.status === Status.success;
  return hasList ? decodeRanges(command, prefetched.data) : [];
}
