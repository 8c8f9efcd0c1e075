import {
  advanced,
  FORCE_UNIT_ACCESS,
  Prinfo,
  protectionOf,
  Status,
  type StatusCallback,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { atStore } from "./access.js";
import { end } from "./blocks.js";
import { inPieces, loadBlocks, makeDurable } from "./medium.js";
import { allowsProtection, passesChecks } from "./protected-blocks.js";

/**
 * Verify reads its blocks as a Read would, and reports whether it could, but sends the host none of
 * them. As no data is transferred, the Maximum Data Transfer Size does not limit it.
 */
export function verify(request: Request, namespace: ServedNamespace): void {
  if (!allowsProtection(request, namespace, Prinfo.action)) return;
  atStore(request, namespace, undefined, verifyBlocks);
}

function verifyBlocks(request: Request, namespace: ServedNamespace): void {
  const { command } = request;
  const { slba, blockCount } = command;
  const verifyPiece = (first: number, count: number, next: StatusCallback): void => {
    // The health log counts these blocks in Data Units Read, but not the command in Host Reads.
    namespace.usage.bytesRead += count * namespace.blockBytes;
    const protection = advanced(namespace.format, protectionOf(command), first);
    loadBlocks(request, namespace, slba + first, count, (status, payload) => {
      const hasFailedCheck =
        payload && !passesChecks(request, namespace, slba + first, payload.chunks[0]!, protection);
      payload?.release();
      if (!hasFailedCheck) next(status);
    });
  };
  const done: StatusCallback = (status) => end(request, status);
  const start: StatusCallback = (status) => {
    if (status === Status.success) inPieces(request, namespace, blockCount, verifyPiece, done);
    else done(status);
  };
  // Force Unit Access asks for what is on the medium, so the blocks are put there first.
  if (command.cdw12 & FORCE_UNIT_ACCESS) makeDurable(namespace, slba, blockCount, start);
  else start(Status.success);
}
