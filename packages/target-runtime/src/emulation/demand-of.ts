import {
  fitsCopyLimits,
  ioDescriptorOf,
  rangesOf,
  type Request,
  type ServedNamespace,
} from "@nvmeof/controller";
import { DataDirection, FORCE_UNIT_ACCESS, IoOpcode } from "@nvmeof/nvme";
import type { Demand } from "./hardware-model.js";

/**
 * What a command asks of hardware follows from its facts. One with no blocks, or with blocks that the
 * controller will refuse, is a round trip to a drive. A Copy must have its ranges by now.
 */
export function demandOf(request: Request): Demand {
  const { command, controller } = request;
  const { nsid, direction } = command;
  const namespace = controller.namespaces.get(nsid);
  const descriptor = ioDescriptorOf(request);
  const roundTrip: Demand = { kind: "flush", nsid, offset: 0, bytes: 0, isDurable: false };
  if (!namespace || !descriptor || descriptor.range === "none") return roundTrip;
  if (command.opcode === IoOpcode.copy) return copyDemandOf(request, namespace) ?? roundTrip;
  // The model's drives take as long over any trim, so the list of ranges need not be read.
  if (descriptor.range === "list")
    return { ...roundTrip, kind: "trim", bytes: namespace.blockBytes };
  const { slba, blockCount } = command;
  const [offset, bytes] = [slba * namespace.blockBytes, blockCount * namespace.blockBytes];
  const changing = direction === DataDirection.none ? "trim" : "write";
  const kind = descriptor.changesBlocks ? changing : "read";
  const fits = kind === "trim" || bytes <= controller.limits.maxTransferBytes;
  if (!fits || !namespace.contains(slba, blockCount)) return roundTrip;
  return { kind, nsid, offset, bytes, isDurable: isDurable(request) };
}

function copyDemandOf(request: Request, namespace: ServedNamespace): Demand | undefined {
  const { nsid, blockBytes } = namespace;
  const ranges = rangesOf(request);
  const [destination, ...sources] = ranges.map(({ slba, blocks }) => ({
    offset: slba * blockBytes,
    bytes: blocks * blockBytes,
  }));
  if (!destination || !fitsCopyLimits(request.controller.limits, namespace, ranges))
    return undefined;
  if (!ranges.every(({ slba, blocks }) => namespace.contains(slba, blocks))) return undefined;
  return { kind: "copy", nsid, ...destination, sources, isDurable: isDurable(request) };
}

const isDurable = ({ command }: Request): boolean => (command.cdw12 & FORCE_UNIT_ACCESS) !== 0;
