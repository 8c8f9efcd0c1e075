/** Takes an I/O command to its handler, through the checks that its descriptor asks for. */

import { ALL_NAMESPACES, CommandField, Status } from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { admits, atStore } from "./access.js";
import type { IoDescriptor } from "./command-set.js";
import { NVM_COMMAND_SET } from "./nvm-command-set.js";
import { decodeRanges, hasKnownListFormat, rangeListBytes } from "./range-list.js";

export function executeIoCommand(request: Request): void {
  const { command, controller } = request;
  const namespace = controller.namespaces.get(command.nsid);
  const descriptor = descriptorIn(namespace, command.opcode);
  if (!descriptor) {
    request.refuse(Status.invalidOpcode, CommandField.opcode);
  } else if (!namespace && command.nsid === ALL_NAMESPACES && descriptor.executeOnAll) {
    descriptor.executeOnAll(request);
  } else if (admits(request, namespace)) {
    if (descriptor.range === "list") executeWithList(request, namespace, descriptor);
    else descriptor.execute(request, namespace);
  }
}

/** The descriptor of an I/O command. An admin command has none, and nor has an unknown opcode. */
export function ioDescriptorOf({ command, controller, queue }: Request): IoDescriptor | undefined {
  if (queue.qid === 0) return undefined;
  return descriptorIn(controller.namespaces.get(command.nsid), command.opcode);
}

/** An opcode means what the namespace's command set says. With no namespace, it is read as NVM's. */
function descriptorIn(
  namespace: ServedNamespace | undefined,
  opcode: number,
): IoDescriptor | undefined {
  return (namespace?.commandSet ?? NVM_COMMAND_SET).commands[opcode];
}

/** A list of ranges is the command's data, so it can be checked only after it has been fetched. */
function executeWithList(
  request: Request,
  namespace: ServedNamespace,
  { execute }: IoDescriptor & { range: "list" },
): void {
  if (!hasKnownListFormat(request.command)) {
    request.refuse(Status.invalidField, CommandField.cdw12);
    return;
  }
  request.receive(rangeListBytes(request.command), (list) => {
    const ranges = decodeRanges(request.command, list);
    atStore(request, namespace, undefined, () => {
      const isInside = ranges.every(({ slba, blocks }) => namespace.contains(slba, blocks));
      if (isInside) execute(request, namespace, ranges);
      else request.refuse(Status.lbaOutOfRange);
    });
  });
}
