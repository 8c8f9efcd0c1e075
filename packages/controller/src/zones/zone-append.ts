import {
  type BlockFormat,
  CommandField,
  highDword,
  lowDword,
  protectionOf,
  REMAP_PROTECTION,
  setReferenceTags,
  Status,
} from "@nvmeof/nvme";
import { atStore } from "../commands/access.js";
import { writeBlocksAt } from "../commands/blocks.js";
import { allowsProtection, blocksToWrite, transferBytesOf } from "../commands/protected-blocks.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { firstBlockOf } from "./write-rule.js";

/**
 * Zone Append writes at a zone's write pointer, wherever that is, and its completion says where. So
 * a host may have many outstanding for one zone, which it may not do with Write.
 */
export function zoneAppend(request: Request, namespace: ServedNamespace): void {
  const { command } = request;
  if (!namespace.zones!.hasZoneAt(command.slba)) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (allowsRemapping(request, namespace.format) && allowsProtection(request, namespace)) {
    request.receive(transferBytesOf(command, namespace), (data) =>
      atStore(request, namespace, data, appendBlocks),
    );
  }
}

/** In type 1 a reference tag is its block's LBA, so it must be remapped. In type 3 it cannot be. */
function allowsRemapping(request: Request, { protection }: BlockFormat): boolean {
  const isAllowed = protection !== (request.command.cdw12 & REMAP_PROTECTION ? 3 : 1);
  if (!isAllowed) request.refuse(Status.invalidProtectionInformation, CommandField.cdw12);
  return isAllowed;
}

function appendBlocks(request: Request, namespace: ServedNamespace, data: Uint8Array): void {
  const { command } = request;
  const { format } = namespace;
  const slba = firstBlockOf(request);
  let blocks = blocksToWrite(request, namespace, slba, data);
  if (!blocks) return;
  if (format.protection !== 0 && command.cdw12 & REMAP_PROTECTION) {
    blocks = new Uint8Array(blocks);
    setReferenceTags(format, blocks, protectionOf(command).referenceTag + slba - command.slba);
  }
  writeBlocksAt(request, namespace, slba, blocks, (status) => {
    if (status === Status.success) request.succeed(lowDword(slba), highDword(slba));
    else request.refuse(status);
  });
}
