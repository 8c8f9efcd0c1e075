import { encodeControllerList } from "@nvmeof/nvme";
import type { Controller } from "../../controller.js";
import type { Request } from "../../request.js";
import { hasSingleNsid } from "./fields.js";

export function listControllers(request: Request): void {
  sendList(request, [...request.controller.subsystem.controllers.values()]);
}

/** A namespace that the host may not see is like one that does not exist: it has no controllers. */
export function listAttachedControllers(request: Request): void {
  const { command, controller } = request;
  if (!hasSingleNsid(request)) return;
  const namespace = controller.namespaces.getAllocated(command.nsid);
  sendList(request, namespace ? controller.subsystem.controllersOf(namespace) : []);
}

/** Sends a Controller List, which starts at the ID in the top half of dword 10. */
function sendList(request: Request, controllers: readonly Controller[]): void {
  const first = request.command.cdw10 >>> 16;
  const cntlids = controllers.map(({ cntlid }) => cntlid).filter((cntlid) => cntlid >= first);
  request.send(encodeControllerList(cntlids.sort((a, b) => a - b)));
}
