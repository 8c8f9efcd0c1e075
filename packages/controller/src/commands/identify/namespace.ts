/** The structures that describe one namespace, whatever its command set. */

import {
  ALL_NAMESPACES,
  AnaState,
  CommandField,
  DescriptorType,
  encodeNamespaceDescriptor,
  IDENTIFY_BYTES,
  IdentifyIndependentNamespace,
  IdentifyNamespace,
  SCRATCH_MARK,
  Status,
} from "@nvmeof/nvme";
import { uuidToBytes } from "@nvmeof/wire";
import type { Controller } from "../../controller.js";
import { ALL_LBA_FORMATS, describeFormats } from "../../formats.js";
import type { AttachedNamespace } from "../../namespace.js";
import type { Request } from "../../request.js";
import { hasValidNsid } from "./fields.js";

/** Deallocate Logical Block Features: what a deallocated block reads as. */
const Dlfeat = { readsZeroes: 1 } as const;
/** Namespace Multi-path I/O and Sharing Capabilities: several controllers may reach it at once. */
const NMIC_SHARED = 1;
const NSATTR_WRITE_PROTECTED = 1;
/** Reservation Capabilities: all six types, and Ignore Existing Key as revision 1.3 defines it. */
const RESCAP = 0b1111_1110;
const RESCAP_PERSISTS = 1;
/** Namespace Status: it is ready for I/O. */
const NSTAT_READY = 1;

/** What every namespace can do, whatever its command set. */
const INDEPENDENT_CAPABILITIES = { nmic: NMIC_SHARED, rescap: RESCAP };

/** What every namespace can do, which a host asks for with the NSID that means all of them. */
const CAPABILITIES: Partial<IdentifyNamespace> = {
  ...INDEPENDENT_CAPABILITIES,
  dlfeat: Dlfeat.readsZeroes,
};

export function identifyNamespace(request: Request): void {
  const { command, controller } = request;
  if (!hasValidNsid(request)) return;
  controller.formerDisks.delete(command.nsid);
  const namespace = controller.namespaces.get(command.nsid);
  if (namespace) controller.formats.learn(namespace);
  const capabilities = { ...CAPABILITIES, ...describeFormats(ALL_LBA_FORMATS) };
  request.send(IdentifyNamespace.encode(describeNamed(request, capabilities, describeNamespace)));
}

export function identifyIndependentNamespace(request: Request): void {
  if (!hasValidNsid(request)) return;
  const fields = describeNamed<IdentifyIndependentNamespace>(
    request,
    INDEPENDENT_CAPABILITIES,
    (controller, namespace) => ({ ...describeSharing(controller, namespace), nstat: NSTAT_READY }),
  );
  request.send(IdentifyIndependentNamespace.encode(fields));
}

export function listDescriptors(request: Request): void {
  const namespace = request.controller.namespaces.get(request.command.nsid);
  if (!namespace) {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
    return;
  }
  const descriptors = [
    encodeNamespaceDescriptor(DescriptorType.nguid, uuidToBytes(namespace.nguid)),
    encodeNamespaceDescriptor(DescriptorType.uuid, uuidToBytes(namespace.uuid)),
    encodeNamespaceDescriptor(DescriptorType.commandSet, Uint8Array.of(namespace.commandSet.csi)),
  ];
  request.send(Buffer.concat(descriptors, IDENTIFY_BYTES));
}

/** The fields for the command's NSID. One that is not in use has none, and so reads as zeroes. */
function describeNamed<Structure>(
  { command: { nsid }, controller }: Request,
  capabilities: Partial<Structure>,
  describe: (controller: Controller, namespace: AttachedNamespace) => Partial<Structure>,
): Partial<Structure> {
  if (nsid === ALL_NAMESPACES) return capabilities;
  const namespace = controller.namespaces.get(nsid);
  return namespace ? describe(controller, namespace) : {};
}

function describeNamespace(
  controller: Controller,
  namespace: AttachedNamespace,
): Partial<IdentifyNamespace> {
  const blocks = BigInt(namespace.blockCount);
  const state = controller.anaStateOf(namespace);
  // The standard has these two read as zero through a path that cannot reach the namespace.
  const used = state === AnaState.inaccessible || state === AnaState.persistentLoss ? 0n : blocks;
  return {
    ...CAPABILITIES,
    ...describeSharing(controller, namespace),
    nsze: blocks,
    ncap: blocks,
    nuse: used,
    nvmcap: used * BigInt(namespace.blockBytes),
    nguid: uuidToBytes(namespace.nguid),
    ...describeFormats(namespace.lbaFormats, namespace.format),
    ...(namespace.isScratch && { vs: SCRATCH_MARK }),
  };
}

/** The fields that Identify Namespace and the I/O Command Set Independent structure both have. */
function describeSharing(
  controller: Controller,
  namespace: AttachedNamespace,
): Pick<IdentifyNamespace, "nmic" | "rescap" | "anagrpid" | "nsattr"> {
  return {
    nmic: NMIC_SHARED,
    rescap: RESCAP | (namespace.reservationKeeper ? RESCAP_PERSISTS : 0),
    anagrpid: controller.port ? namespace.anaGroup : 0,
    nsattr: controller.isWriteProtected(namespace) ? NSATTR_WRITE_PROTECTED : 0,
  };
}
