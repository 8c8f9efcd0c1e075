import {
  CommandEffect,
  CommandField,
  Scope,
  Status,
  type StatusCallback,
  WriteProtectionState,
} from "@nvmeof/nvme";
import { IO_KINDS } from "../controller-kind.js";
import type { Controller } from "../controller.js";
import type { FeatureValues } from "../feature-values.js";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { enterAllAlone } from "../store-gate.js";
import { flushAll } from "../stores/flush-all.js";
import { end } from "./blocks.js";
import type { Feature } from "./feature.js";

/** The Namespace Write Protection Config feature. The state is the namespace's, for all its hosts. */
export const writeProtection: Feature = {
  on: IO_KINDS,
  scope: Scope.namespace,
  effects: CommandEffect.changesNamespace,
  get,
  set,
  isChangeable: ({ command, controller }) =>
    !controller.namespaces.named(command.nsid).some((each) => controller.isReadOnly(each)),
};

/** No reset changes the state, so the standard gives the feature no default. */
function get(request: Request, values: FeatureValues): void {
  const { command, controller } = request;
  const isProtected = controller.isWriteProtected(controller.namespaces.get(command.nsid)!);
  if (values !== controller.features) request.refuse(Status.invalidField, CommandField.cdw10);
  else request.succeed(isProtected ? WriteProtectionState.protected : WriteProtectionState.none);
}

/** It waits for the commands that are at the stores, so that no change lands once it has completed. */
function set(request: Request): void {
  const { command, controller } = request;
  const state = command.cdw11 & 0b111;
  if (state !== WriteProtectionState.none && state !== WriteProtectionState.protected) {
    request.refuse(Status.invalidField, CommandField.cdw11);
    return;
  }
  const namespaces = controller.namespaces.named(command.nsid);
  const gates = namespaces.map(({ gate }) => gate);
  request.activate();
  enterAllAlone(gates, (leave) =>
    change(controller, namespaces, state === WriteProtectionState.protected, (status) => {
      end(request, status);
      leave();
    }),
  );
}

/** Changes all of the namespaces, or none. */
function change(
  controller: Controller,
  namespaces: readonly AttachedNamespace[],
  protects: boolean,
  done: StatusCallback,
): void {
  const refusal = namespaces.map((each) => refusalOf(controller, each, protects)).find(Boolean);
  const changing = namespaces.filter(({ isProtectedByHost }) => isProtectedByHost !== protects);
  const commit: StatusCallback = (status) => {
    for (const namespace of status === Status.success ? changing : []) {
      namespace.isProtectedByHost = protects;
      controller.subsystem.namespaceChanged(namespace);
    }
    done(status);
  };
  if (refusal) done(refusal);
  // What is in a write cache must reach the medium as the protection begins.
  else flushAll(protects ? changing : [], commit);
}

function refusalOf(
  controller: Controller,
  namespace: AttachedNamespace,
  protects: boolean,
): number | undefined {
  if (controller.namespaces.get(namespace.nsid) !== namespace || controller.mistakes(namespace)) {
    return Status.invalidNamespace;
  }
  // A host that has been fenced must not be able to stop the writes of the one that fenced it.
  if (!namespace.reservation.permits(controller.host, "write")) return Status.reservationConflict;
  return !protects && controller.isReadOnly(namespace) ? Status.featureNotChangeable : undefined;
}
