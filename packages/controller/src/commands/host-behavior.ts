import { CommandField, HostBehavior, Scope, Status } from "@nvmeof/nvme";
import type { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";
import type { Feature } from "./feature.js";

/** The Host Behavior Support feature, by which a host says that it obeys retry delays. */
export const hostBehavior: Feature = { on: ["message"], scope: Scope.controller, get, set };

function get(request: Request, { obeysRetryDelays }: FeatureValues): void {
  request.send(HostBehavior.encode({ acre: Number(obeysRetryDelays) }));
}

function set(request: Request): void {
  const { features } = request.controller;
  request.receive(HostBehavior.size, (data) => {
    const { acre } = HostBehavior.decode(data);
    if (acre > 1) {
      request.refuse(Status.invalidField, CommandField.dptr);
      return;
    }
    features.obeysRetryDelays = acre === 1;
    request.succeed();
  });
}
