import { CommandField, CommandFlags, Status } from "@nvmeof/nvme";
import { applyFaults } from "../faults/apply-faults.js";
import type { Request } from "../request.js";
import { executeAdminCommand } from "./admin.js";
import { compareAndWrite } from "./fused.js";
import { executeIoCommand } from "./io.js";
import { executeFabricsCommand } from "./properties.js";

/** Starts a command that arbitration has picked: faults have their turn first, then its handler. */
export function execute(request: Request): void {
  const { command, controller, queue, partner } = request;
  if (controller.target.faults.isArmed && !applyFaults(request)) return;
  const { pacer } = controller.target;
  if (pacer && queue.qid !== 0 && !request.pace && !pacer.admits(request)) return;
  const fuse = command.flags & CommandFlags.fuseMask;
  if (fuse && !partner) {
    request.refuse(Status.invalidField, CommandField.flags);
  } else if (!fuse && command.isFabrics && controller.attachment.model === "message") {
    executeFabricsCommand(request);
  } else if (!controller.registers.acceptsCommands) {
    if (controller.registers.isFatal) request.fail(Status.internalError);
    else request.refuse(Status.commandSequenceError);
  } else if (partner) {
    if (fuse === CommandFlags.fuseFirst) execute(partner);
    else compareAndWrite(partner, request);
  } else if (queue.qid === 0) {
    executeAdminCommand(request);
  } else {
    executeIoCommand(request);
  }
}
