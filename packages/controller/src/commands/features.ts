import {
  ALL_NAMESPACES,
  CommandField,
  FeatureCapability,
  FeatureId,
  FeatureSelect,
  Status,
} from "@nvmeof/nvme";
import { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";
import { type Feature, featuresOf } from "./feature-table.js";
import { getHostBehavior, setHostBehavior } from "./host-behavior.js";
import { getHostIdentifier, setHostIdentifier } from "./host-identifier.js";
import { persistingNamespaces, setReservationPersistence } from "./reservation-persistence.js";

const SAVE = 2 ** 31;

export function getFeatures(request: Request): void {
  const { command, controller } = request;
  const select = (command.cdw10 >>> 8) & 7;
  if (select > FeatureSelect.capabilities) {
    request.refuse(Status.invalidField, CommandField.cdw10);
    return;
  }
  if (isHostIdentifier(request)) {
    getHostIdentifier(request, select);
    return;
  }
  const feature = findFeature(request);
  if (!feature) return;
  if (select === FeatureSelect.capabilities) {
    const scope = feature.perNamespace ? FeatureCapability.namespaceSpecific : 0;
    const isChangeable = isPersistence(request)
      ? persistingNamespaces(request)
      : "set" in feature || isHostBehavior(request);
    request.succeed((isChangeable ? FeatureCapability.changeable : 0) | scope);
  } else if (feature.perNamespace && !controller.namespaces.has(command.nsid)) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  } else {
    // Nothing can be saved, so the saved value is the default.
    const isCurrent = select === FeatureSelect.current;
    const values = isCurrent ? controller.features : new FeatureValues(controller.limits);
    if (isHostBehavior(request)) getHostBehavior(request, values);
    else conclude(request, feature.get!(values, request));
  }
}

export function setFeatures(request: Request): void {
  const { command, controller } = request;
  if (isHostIdentifier(request)) {
    setHostIdentifier(request);
    return;
  }
  const feature = findFeature(request);
  if (!feature) return;
  const namesOne = controller.namespaces.has(command.nsid);
  if (command.cdw10 & SAVE) {
    request.refuse(Status.featureNotSaveable, CommandField.cdw10);
  } else if (feature.perNamespace && !namesOne && command.nsid !== ALL_NAMESPACES) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  } else if (!feature.perNamespace && namesOne) {
    request.refuse(Status.featureNotNamespaceSpecific, CommandField.nsid);
  } else if ((command.cdw10 & 0xff) === FeatureId.numberOfQueues && controller.hasIoQueues) {
    request.refuse(Status.commandSequenceError);
  } else if (isPersistence(request)) {
    setReservationPersistence(request);
  } else if (isHostBehavior(request)) {
    setHostBehavior(request);
  } else if (!feature.set) {
    request.refuse(Status.featureNotChangeable, CommandField.cdw10);
  } else {
    conclude(request, feature.set(controller.features, request));
  }
}

function findFeature(request: Request): Feature | undefined {
  const feature = featuresOf(request.controller).get(request.command.cdw10 & 0xff);
  if (!feature) request.refuse(Status.invalidField, CommandField.cdw10);
  return feature;
}

function conclude(request: Request, dw0: number | undefined): void {
  if (dw0 === undefined) request.refuse(Status.invalidField, CommandField.cdw11);
  else request.succeed(dw0 >>> 0);
}

function isPersistence({ command }: Request): boolean {
  return (command.cdw10 & 0xff) === FeatureId.reservationPersistence;
}

function isHostBehavior({ command }: Request): boolean {
  return (command.cdw10 & 0xff) === FeatureId.hostBehavior;
}

function isHostIdentifier({ command, controller }: Request): boolean {
  return (command.cdw10 & 0xff) === FeatureId.hostIdentifier && !controller.subsystem.isDiscovery;
}
