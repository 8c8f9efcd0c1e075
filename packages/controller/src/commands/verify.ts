import { FORCE_UNIT_ACCESS, Status, type StatusCallback } from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { atStore } from "./access.js";
import { end, makeDurable } from "./blocks.js";

/** One Verify may cover 256 MiB, so the store is asked for no more than this at a time. */
const PIECE_BYTES = 1024 * 1024;

/**
 * Verify reads its blocks as a Read would, and reports whether it could, but sends the host none of
 * them. As no data is transferred, the Maximum Data Transfer Size does not limit it.
 */
export function verify(request: Request, namespace: AttachedNamespace): void {
  atStore(request, namespace, undefined, verifyBlocks);
}

function verifyBlocks(request: Request, namespace: AttachedNamespace): void {
  const { store, blockBytes } = namespace;
  const { command, controller, queue } = request;
  let offset = command.slba * blockBytes;
  const endOffset = offset + command.blockCount * blockBytes;

  const goOn: StatusCallback = (status) => {
    if (status !== Status.success || offset === endOffset) end(request, status);
    // A store may answer at once. The pause lets other commands, and Keep Alive, have their turn.
    else controller.target.settings.clock.after(0, readPiece);
  };
  const readPiece = (): void => {
    if (!queue.isOpen) {
      request.drop();
      return;
    }
    const length = Math.min(endOffset - offset, PIECE_BYTES);
    // The health log counts these blocks in Data Units Read, but not the command in Host Reads.
    controller.subsystem.usage.bytesRead += length;
    store.read(offset, length, (status, payload) => {
      payload?.release();
      offset += length;
      goOn(status);
    });
  };
  // Force Unit Access asks for what is on the medium, so the blocks are put there first.
  if (command.cdw12 & FORCE_UNIT_ACCESS)
    makeDurable(namespace, command.slba, command.blockCount, goOn);
  else readPiece();
}
