import {
  ALL_NAMESPACES,
  CommandField,
  FeatureCapability,
  FeatureSelect,
  SAVE_FEATURE,
  Scope,
  Status,
} from "@nvmeof/nvme";
import { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";
import { featureOf } from "./feature-table.js";
import type { Feature } from "./feature.js";

export function getFeatures(request: Request): void {
  const { command, controller } = request;
  const select = (command.cdw10 >>> 8) & 7;
  const feature = featureOf(controller, command.cdw10 & 0xff);
  if (!feature || select > FeatureSelect.capabilities) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (select === FeatureSelect.capabilities) {
    request.succeed(capabilitiesOf(feature, request));
  } else if (feature.scope === Scope.namespace && !namesOneNamespace(request)) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  } else {
    // Nothing can be saved, so the saved value is the default.
    const isCurrent = select === FeatureSelect.current;
    feature.get(request, isCurrent ? controller.features : new FeatureValues(controller.limits));
  }
}

export function setFeatures(request: Request): void {
  const { command, controller } = request;
  const feature = featureOf(controller, command.cdw10 & 0xff);
  const isPerNamespace = feature?.scope === Scope.namespace;
  const namesOne = namesOneNamespace(request);
  if (!feature) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (command.cdw10 & SAVE_FEATURE) {
    request.refuse(Status.featureNotSaveable, CommandField.cdw10);
  } else if (isPerNamespace && !namesOne && command.nsid !== ALL_NAMESPACES) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  } else if (!isPerNamespace && namesOne) {
    request.refuse(Status.featureNotNamespaceSpecific, CommandField.nsid);
  } else {
    feature.set(request);
  }
}

function namesOneNamespace({ command, controller }: Request): boolean {
  return controller.namespaces.has(command.nsid);
}

function capabilitiesOf({ scope, isChangeable }: Feature, request: Request): number {
  const changeable = (isChangeable?.(request) ?? true) ? FeatureCapability.changeable : 0;
  return changeable | (scope === Scope.namespace ? FeatureCapability.namespaceSpecific : 0);
}
