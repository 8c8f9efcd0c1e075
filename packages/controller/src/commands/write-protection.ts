import {
  CommandEffect,
  CommandField,
  Scope,
  Status,
  WriteProtectionState,
  ZoneAction,
} from "@nvmeof/nvme";
import { IO_KINDS } from "../controller-kind.js";
import type { FeatureValues } from "../feature-values.js";
import type { ServedNamespace } from "../namespace.js";
import { flushAll } from "../on-each.js";
import type { Request } from "../request.js";
import { enterAllAlone } from "../store-gate.js";
import type { ZoneTable } from "../zones/zone-table.js";
import { mayUse } from "./access.js";
import { end } from "./blocks.js";
import type { Feature } from "./feature.js";

/** A host that a reservation has fenced must not be able to stop the writes of the one that fenced it. */
const AS_A_FLUSH = { range: "none", reservationGroup: "write", changesBlocks: false } as const;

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
  enterAllAlone(gates, (leave) => {
    const protects = state === WriteProtectionState.protected;
    if (namespaces.every((each) => mayChange(request, each, protects))) {
      change(request, namespaces, protects, leave);
    } else {
      leave();
    }
  });
}

/** If the host may not, the command has been failed. */
function mayChange(request: Request, namespace: ServedNamespace, protects: boolean): boolean {
  if (!mayUse(request, namespace, AS_A_FLUSH)) return false;
  if (protects || !request.controller.isReadOnly(namespace)) return true;
  request.refuse(Status.featureNotChangeable, CommandField.cdw11);
  return false;
}

/** What is in a write cache must reach the medium as the protection begins. */
function change(
  request: Request,
  namespaces: readonly ServedNamespace[],
  protects: boolean,
  done: () => void,
): void {
  const changing = namespaces.filter(({ isProtectedByHost }) => isProtectedByHost !== protects);
  flushAll(protects ? changing : [], (status) => {
    for (const namespace of status === Status.success ? changing : []) {
      namespace.isProtectedByHost = protects;
      if (protects && namespace.zones) finishActiveZones(namespace.zones);
      request.controller.subsystem.namespaceChanged(namespace);
    }
    end(request, status);
    done();
  });
}

/** The standard's zone state machine makes every open or closed zone full as protection begins. */
function finishActiveZones(zones: ZoneTable): void {
  const { finish } = ZoneAction;
  for (const zone of zones.selectedBy(finish)) zones.recordAction(finish, zone);
}
