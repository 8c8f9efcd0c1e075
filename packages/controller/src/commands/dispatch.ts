import { CommandField, CommandFlags, Status } from "@nvmeof/nvme";
import type { Request } from "../request.js";
import { adminCommandsOf } from "./admin.js";
import { executeFabricsCommand } from "./properties.js";
import { IO_COMMANDS } from "./io.js";

export function execute(request: Request): void {
  const { command, controller, queue } = request;
  if (command.flags & CommandFlags.fuseMask) {
    request.refuse(Status.invalidField, CommandField.flags);
  } else if (command.isFabrics && controller.attachment.model === "message") {
    executeFabricsCommand(request);
  } else if (!controller.registers.acceptsCommands) {
    request.refuse(Status.commandSequenceError);
  } else {
    const commands = queue.qid === 0 ? adminCommandsOf(controller) : IO_COMMANDS;
    const handle = commands.get(command.opcode);
    if (handle) handle(request);
    else request.refuse(Status.invalidOpcode, CommandField.opcode);
  }
}
