import { CommandField, Scope, Status } from "@nvmeof/nvme";
import { IO_KINDS } from "../controller-kind.js";
import type { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";
import type { Feature } from "./feature.js";

/** The Host Identifier feature, by which a reservation knows all the controllers of one host. */
export const hostIdentifier: Feature = {
  on: IO_KINDS,
  scope: Scope.controller,
  get,
  set,
  isChangeable: ({ controller }) => controller.kind === "memory",
};

/** Enable Extended Host Identifier (EXHID), the lowest bit, picks 128 bits in place of 64. */
const sizeOf = ({ command }: Request): number => (command.cdw11 & 1 ? 16 : 8);

function get(request: Request, values: FeatureValues): void {
  const { features, host } = request.controller;
  const bytes = new Uint8Array(sizeOf(request));
  if (![0, bytes.length].includes(host.hostid.length)) {
    request.refuse(Status.invalidField, CommandField.cdw11);
  } else {
    if (values === features) bytes.set(host.hostid);
    request.send(bytes);
  }
}

/** It can be set once. On a fabric, Connect has done that. */
function set(request: Request): void {
  const { controller } = request;
  const size = sizeOf(request);
  const others = [...controller.subsystem.controllers.values()];
  if (controller.host.hostid.length > 0) {
    request.refuse(Status.commandSequenceError);
  } else if (others.some(({ host }) => ![0, size].includes(host.hostid.length))) {
    request.refuse(Status.hostIdentifierInconsistent, CommandField.cdw11);
  } else {
    request.receive(size, (data) => {
      if (data.some(Boolean)) controller.identifyHost(Uint8Array.from(data));
      request.succeed();
    });
  }
}
