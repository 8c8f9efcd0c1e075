import { CommandField, Scope, Status } from "@nvmeof/nvme";
import type { ControllerKind } from "../controller-kind.js";
import type { FeatureValues } from "../feature-values.js";
import type { Request } from "../request.js";

/** All that a controller knows of one feature. `get` and `set` must end the request, now or later. */
export interface Feature {
  /** The kinds of controller that have the feature. */
  readonly on: readonly ControllerKind[];
  /** A `Scope`. With that of a namespace, `get` and `set` are called only for an NSID in use. */
  readonly scope: number;
  /** Bits of `CommandEffect`: what else setting it may change. */
  readonly effects?: number;
  /** `values` are the controller's own, or fresh ones if the host asks for the default. */
  readonly get: (request: Request, values: FeatureValues) => void;
  readonly set: (request: Request) => void;
  /** For a feature that cannot always be set. It is what Get Features gives as a capability. */
  readonly isChangeable?: (request: Request) => boolean;
}

/** Returns the completion's dword 0, or undefined if the command's dword 11 is not valid. */
type DwordAccess = (values: FeatureValues, request: Request) => number | undefined;

/** A feature that carries no data and never waits. Unless given, its scope is the controller. */
export function dwordFeature(
  feature: Pick<Feature, "on"> & { scope?: number; get: DwordAccess; set: DwordAccess },
): Feature {
  const conclude = (request: Request, dw0: number | undefined): void => {
    if (dw0 === undefined) request.refuse(Status.invalidField, CommandField.cdw11);
    else request.succeed(dw0 >>> 0);
  };
  return {
    on: feature.on,
    scope: feature.scope ?? Scope.controller,
    get: (request, values) => conclude(request, feature.get(values, request)),
    set: (request) => conclude(request, feature.set(request.controller.features, request)),
  };
}
