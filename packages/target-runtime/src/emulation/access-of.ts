import { ioDescriptorOf, type Request } from "@nvmeof/controller";
import { DataDirection, FORCE_UNIT_ACCESS } from "@nvmeof/nvme";
import type { Access } from "./hardware-model.js";

/** What a command asks of hardware follows from its facts. One with no blocks is a round trip to a drive. */
export function accessOf(request: Request): Access {
  const { command, controller } = request;
  const { nsid, direction } = command;
  const namespace = controller.namespaces.get(nsid);
  const descriptor = ioDescriptorOf(request);
  const roundTrip: Access = { kind: "flush", nsid, offset: 0, bytes: 0, isDurable: false };
  if (!namespace || !descriptor || descriptor.range === "none") return roundTrip;
  // The model's drives take as long over any trim, so the list of ranges need not be read.
  if (descriptor.range === "list")
    return { ...roundTrip, kind: "trim", bytes: namespace.blockBytes };

  const { slba, blockCount } = command;
  const [offset, bytes] = [slba * namespace.blockBytes, blockCount * namespace.blockBytes];
  const changing = direction === DataDirection.none ? "trim" : "write";
  const kind = descriptor.changesBlocks ? changing : "read";
  const fits = kind === "trim" || bytes <= controller.limits.maxTransferBytes;
  if (!fits || !namespace.contains(slba, blockCount)) return roundTrip;
  return { kind, nsid, offset, bytes, isDurable: (command.cdw12 & FORCE_UNIT_ACCESS) !== 0 };
}
