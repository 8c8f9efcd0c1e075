/** The namespaces that a check looks at. */

import {
  ALL_NAMESPACES,
  Cns,
  CommandSet,
  decodeNamespaceDescriptors,
  DescriptorType,
  IdentifyNamespace,
  type NamespaceDescriptor,
  NSIDS_PER_LIST,
  Status,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { Probe } from "./probe.js";
import type { ProbeController } from "./probe-controller.js";

/** So that a subsystem with thousands takes no longer than one with a few. */
const MAX_EXAMINED = 32;

/** An active namespace that has logical blocks. */
export interface Examined {
  readonly nsid: number;
  /** The Identify Namespace command, in words. */
  readonly sent: string;
  readonly fields: IdentifyNamespace;
  readonly isZoned: boolean;
  /** Empty if the controller has no such list. */
  readonly descriptors: readonly NamespaceDescriptor[];
}

/** Whether the controller claims this revision of the standard, or a later one. */
export function isAtLeast({ identity }: ProbeController, major: number, minor: number): boolean {
  return identity.ver >= major * 0x10000 + minor * 0x100;
}

/** The controller's first namespaces that have blocks. Skips the check if there are none. */
export function* examineNamespaces(probe: Probe, controller: ProbeController): Task<Examined[]> {
  const examined: Examined[] = [];
  for (const nsid of (yield* controller.activeNsids()).slice(0, MAX_EXAMINED)) {
    const list = yield* controller.sendIdentify(Cns.namespaceDescriptors, nsid);
    const descriptors = list.code === Status.success ? decodeNamespaceDescriptors(list.data) : [];
    const csi = identifierOf(descriptors, DescriptorType.commandSet)?.[0] ?? CommandSet.nvm;
    if (csi !== CommandSet.nvm && csi !== CommandSet.zoned) continue;
    const { sent, data } = yield* controller.identify(Cns.namespace, nsid);
    const isZoned = csi === CommandSet.zoned;
    examined.push({ nsid, sent, fields: IdentifyNamespace.decode(data), isZoned, descriptors });
  }
  return examined.length > 0 ? examined : probe.skip("this host sees no namespace with blocks");
}

export function identifierOf(
  descriptors: readonly NamespaceDescriptor[],
  type: number,
): Uint8Array | undefined {
  return descriptors.find((each) => each.type === type)?.identifier;
}

/** A valid NSID that names no namespace, if one is known. */
export function* inactiveNsid(controller: ProbeController): Task<number | undefined> {
  const active = yield* controller.activeNsids();
  let nsid = 1;
  while (active.includes(nsid)) nsid++;
  return nsid <= Math.min(controller.identity.nn, NSIDS_PER_LIST) ? nsid : undefined;
}

/** Zero, and the first above NN unless that is the one that means all namespaces. */
export function invalidNsids({ identity }: ProbeController): number[] {
  return [0, identity.nn + 1].filter((nsid) => nsid < ALL_NAMESPACES);
}
