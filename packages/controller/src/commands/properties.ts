import { CommandField, FabricsType, Register, Status } from "@nvmeof/nvme";
import type { Request } from "../request.js";

/** The Fabrics commands of a queue that is already connected. */
export function executeFabricsCommand(request: Request): void {
  const { fctype } = request.command;
  const isProperty = fctype === FabricsType.propertyGet || fctype === FabricsType.propertySet;
  if (fctype === FabricsType.connect) request.refuse(Status.commandSequenceError);
  else if (isProperty && request.queue.qid === 0) accessProperty(request);
  else request.refuse(Status.invalidOpcode, CommandField.nsid);
}

function accessProperty(request: Request): void {
  const { command, controller } = request;
  const { registers } = controller;
  const offset = command.cdw11;
  const isWide = offset === Register.cap;
  const value = offset === Register.cap + 4 ? undefined : registers.read(offset);
  if (value === undefined) {
    request.refuse(Status.invalidField, CommandField.cdw11);
  } else if ((command.cdw10 & 7) !== (isWide ? 1 : 0)) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (command.fctype === FabricsType.propertyGet) {
    request.succeed(value, isWide ? registers.read(offset + 4) : 0);
  } else if (registers.write(offset, command.cdw12)) {
    request.succeed();
  } else {
    request.refuse(Status.invalidField, CommandField.cdw11);
  }
}
