import { CommandEffect, CommandField, encodeDwordList, Status } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import type { IoDescriptor } from "./command-set.js";
import { commandSetOf } from "./command-sets.js";
import { NVM_COMMAND_SET } from "./nvm-command-set.js";

/** An admin opcode's bits of `CommandEffect`, which are 0 if the controller has no such command. */
export type AdminEffects = (controller: Controller, opcode: number) => number;

/**
 * The Commands Supported and Effects log has a dword for each admin opcode, and then one for each
 * I/O opcode of one command set. It is made from the descriptors, so it cannot claim a command that
 * does not work.
 */
export function readEffectsLog(
  request: Request,
  adminEffects: AdminEffects,
): Uint8Array | undefined {
  const { command, controller } = request;
  // The Command Set Identifier counts only if the host has enabled more than the NVM set.
  const { hasAllCommandSets } = controller.namespaces;
  const commandSet = hasAllCommandSets ? commandSetOf(command.cdw14 >>> 24) : NVM_COMMAND_SET;
  if (!commandSet) {
    request.refuse(Status.invalidField, CommandField.cdw14);
    return undefined;
  }
  const admin = Array.from({ length: 256 }, (_, opcode) => adminEffects(controller, opcode));
  return encodeDwordList([...admin, ...commandSet.commands.map(ioEffects)]);
}

function ioEffects(descriptor: IoDescriptor | undefined): number {
  if (!descriptor) return 0;
  return CommandEffect.supported | (descriptor.changesBlocks ? CommandEffect.changesBlocks : 0);
}
