import { Cns, CommandField, Status } from "@nvmeof/nvme";
import type { Request } from "../../request.js";
import {
  identifyCommandSetAllocatedNamespace,
  identifyCommandSetController,
  identifyCommandSetNamespace,
  listCommandSets,
} from "./command-sets.js";
import { listAttachedControllers, listControllers } from "./controller-lists.js";
import { identifyController } from "./controller.js";
import {
  listActiveNamespaces,
  listActiveNamespacesOfCommandSet,
  listAllocatedNamespaces,
  listAllocatedNamespacesOfCommandSet,
} from "./namespace-lists.js";
import {
  identifyAllocatedNamespace,
  identifyIndependentNamespace,
  identifyNamespace,
  listDescriptors,
} from "./namespace.js";

/** By CNS, what answers the command. Each must end the request. */
const STRUCTURES = new Map<number, (request: Request) => void>([
  [Cns.namespace, identifyNamespace],
  [Cns.controller, identifyController],
  [Cns.activeNamespaces, listActiveNamespaces],
  [Cns.namespaceDescriptors, listDescriptors],
  [Cns.commandSetNamespace, identifyCommandSetNamespace],
  [Cns.commandSetController, identifyCommandSetController],
  [Cns.commandSetActiveNamespaces, listActiveNamespacesOfCommandSet],
  [Cns.independentNamespace, identifyIndependentNamespace],
  [Cns.allocatedNamespaces, listAllocatedNamespaces],
  [Cns.allocatedNamespace, identifyAllocatedNamespace],
  [Cns.attachedControllers, listAttachedControllers],
  [Cns.controllers, listControllers],
  [Cns.commandSetAllocatedNamespaces, listAllocatedNamespacesOfCommandSet],
  [Cns.commandSetAllocatedNamespace, identifyCommandSetAllocatedNamespace],
  [Cns.commandSets, listCommandSets],
]);

/**
 * Identify returns the structure that its Controller or Namespace Structure (CNS) field selects. A
 * discovery controller has no namespaces and no command sets, so it can describe only itself.
 */
export function identify(request: Request): void {
  const cns = request.command.cdw10 & 0xff;
  const answer = STRUCTURES.get(cns);
  if (answer && (cns === Cns.controller || request.controller.kind !== "discovery"))
    answer(request);
  else request.refuse(Status.invalidField, CommandField.cdw10);
}
