/** Copy reads its source ranges, and writes them end to end at its destination. No block is transferred. */

import {
  CommandField,
  CopyRange,
  generateProtection,
  type IdentifyNamespace,
  Prinfo,
  type Protection,
  protectionOf,
  Status,
} from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import type { ControllerLimits } from "../settings.js";
import { zonesTakeWrite } from "../zones/write-rule.js";
import { end } from "./blocks.js";
import { loadBlocks, storeBlocks } from "./medium.js";
import { allowsProtection, passesChecks } from "./protected-blocks.js";
import type { BlockRange } from "./range-list.js";

/** So many descriptors fill one page, which any controller can fetch. */
const MAX_SOURCES = 4096 / CopyRange.size;

/** All its blocks are held at once, so a Copy is no longer than a Write can be. */
export function copyLimitsOf(
  { maxTransferBytes }: ControllerLimits,
  { blockBytes }: ServedNamespace,
): Pick<IdentifyNamespace, "mssrl" | "mcl" | "msrc"> {
  const mcl = maxTransferBytes / blockBytes;
  return { mssrl: Math.min(mcl, 0xffff), mcl, msrc: MAX_SOURCES - 1 };
}

/**
 * It writes nothing until it has read everything. So sources may overlap the destination, and after
 * a failure no source has been copied, which is what the completion's dword 0 then says.
 */
export function copy(request: Request, namespace: ServedNamespace, ranges: BlockRange[]): void {
  const [destination, ...sources] = ranges as [BlockRange, ...BlockRange[]];
  if (!fitsCopyLimits(request.controller.limits, namespace, ranges)) {
    request.refuse(Status.commandSizeLimitExceeded);
    return;
  }
  if (!allowsProtections(request, namespace, sources)) return;
  if (!zonesTakeWrite(request, namespace, destination.slba, destination.blocks)) return;
  const parts: Uint8Array[] = [];
  const readNext = (): void => {
    const range = sources[parts.length];
    // Once the queue has gone, its host may be writing to these blocks through another.
    if (!request.queue.isOpen) request.drop();
    else if (range) readSource(range);
    else writeDestination(request, namespace, destination, Buffer.concat(parts));
  };
  const readSource = (range: BlockRange): void =>
    loadBlocks(request, namespace, range.slba, range.blocks, (status, payload) => {
      if (!payload) {
        end(request, status);
        return;
      }
      const blocks = Buffer.concat(payload.chunks);
      payload.release();
      if (!passesChecks(request, namespace, range.slba, blocks, readWith(request, range))) return;
      parts.push(blocks);
      readNext();
    });
  readNext();
}

/** `ranges` are a Copy's destination, and then its sources. */
export function fitsCopyLimits(
  limits: ControllerLimits,
  namespace: ServedNamespace,
  [destination, ...sources]: readonly BlockRange[],
): boolean {
  const { mssrl, mcl } = copyLimitsOf(limits, namespace);
  return (
    sources.length <= MAX_SOURCES &&
    destination!.blocks <= mcl &&
    sources.every(({ blocks }) => blocks <= mssrl)
  );
}

/** The reads have a Protection Information field of their own (PRINFOR), and each range its tags. */
function readWith({ command }: Request, { source }: BlockRange): Protection {
  return { ...source!, prinfo: (command.cdw12 >>> 12) & 0xf };
}

/** Protection information is either carried over or made anew, so both PRACT bits must agree. */
function allowsProtections(
  request: Request,
  namespace: ServedNamespace,
  sources: readonly BlockRange[],
): boolean {
  const differing = readWith(request, sources[0]!).prinfo ^ protectionOf(request.command).prinfo;
  if (namespace.format.protection !== 0 && differing & Prinfo.action) {
    request.refuse(Status.invalidField, CommandField.cdw12);
    return false;
  }
  return (
    allowsProtection(request, namespace) &&
    sources.every((each) =>
      allowsProtection(request, namespace, 0, each.slba, readWith(request, each)),
    )
  );
}

function writeDestination(
  request: Request,
  namespace: ServedNamespace,
  { slba, blocks: count }: BlockRange,
  blocks: Uint8Array,
): void {
  const { format, usage } = namespace;
  const protection = protectionOf(request.command);
  if (format.protection !== 0 && protection.prinfo & Prinfo.action) {
    generateProtection(format, blocks, protection);
  } else if (!passesChecks(request, namespace, slba, blocks, protection)) {
    return;
  }
  // The health log counts a Copy as a read and a write, but none of its blocks as sent to the host.
  usage.readCommands++;
  usage.writeCommands++;
  usage.bytesWritten += count * format.blockBytes;
  storeBlocks(request, namespace, slba, blocks, (status) => end(request, status));
}
