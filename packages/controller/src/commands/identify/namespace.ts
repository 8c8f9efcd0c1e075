/** The structures that describe one namespace, whatever its command set. */

import {
  ALL_NAMESPACES,
  AnaState,
  CommandField,
  DescriptorType,
  Dlfeat,
  encodeNamespaceDescriptor,
  IDENTIFY_BYTES,
  IdentifyIndependentNamespace,
  IdentifyNamespace,
  NMIC_SHARED,
  NSATTR_WRITE_PROTECTED,
  SCRATCH_MARK,
  Status,
} from "@nvmeof/nvme";
import { uuidToBytes } from "@nvmeof/wire";
import type { Controller } from "../../controller.js";
import { ALL_LBA_FORMATS, describeFormats } from "../../formats.js";
import type { ServedNamespace } from "../../namespace.js";
import type { Request } from "../../request.js";
import { copyLimitsOf } from "../copy.js";
import { hasSingleNsid, hasValidNsid } from "./fields.js";

/** Namespace Features: it is thinly provisioned, so its utilization counts the blocks in use. */
const NSFEAT_THIN = 1;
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
  dlfeat: Dlfeat.readsZeroes | Dlfeat.byWriteZeroes,
};

export function identifyNamespace(request: Request): void {
  const { command, controller } = request;
  if (!hasValidNsid(request)) return;
  controller.formerDisks.delete(command.nsid);
  const namespace = controller.namespaces.get(command.nsid);
  if (namespace) {
    controller.formats.learn(namespace);
    sendNamespace(request, namespace);
  } else {
    const ofAll = { ...CAPABILITIES, ...describeFormats(ALL_LBA_FORMATS) };
    request.send(IdentifyNamespace.encode(command.nsid === ALL_NAMESPACES ? ofAll : {}));
  }
}

export function identifyAllocatedNamespace(request: Request): void {
  if (!hasSingleNsid(request)) return;
  const namespace = request.controller.namespaces.getAllocated(request.command.nsid);
  if (namespace) sendNamespace(request, namespace);
  else request.send(new Uint8Array(IDENTIFY_BYTES));
}

/** Sends its Identify Namespace structure, once its store has said how full it is. */
function sendNamespace(request: Request, namespace: ServedNamespace): void {
  request.activate();
  namespace.store.measureUse((usedBytes) =>
    request.send(
      IdentifyNamespace.encode(describeNamespace(request.controller, namespace, usedBytes)),
    ),
  );
}

export function identifyIndependentNamespace(request: Request): void {
  const { command, controller } = request;
  if (!hasValidNsid(request)) return;
  const namespace = controller.namespaces.get(command.nsid);
  // An NSID that is not in use reads as zeroes.
  const ofNone = command.nsid === ALL_NAMESPACES ? INDEPENDENT_CAPABILITIES : {};
  const fields = namespace
    ? { ...describeSharing(controller, namespace), nstat: NSTAT_READY }
    : ofNone;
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

function describeNamespace(
  controller: Controller,
  namespace: ServedNamespace,
  usedBytes: number | undefined,
): Partial<IdentifyNamespace> {
  const { blockCount, extendedBytes } = namespace;
  const blocks = BigInt(blockCount);
  const usedBlocks = Math.min(Math.ceil((usedBytes ?? Infinity) / extendedBytes), blockCount);
  const state = controller.anaStateOf(namespace);
  // The standard has NUSE and NVMCAP read as zero through a path that cannot reach the namespace.
  const isReached = state !== AnaState.inaccessible && state !== AnaState.persistentLoss;
  return {
    ...CAPABILITIES,
    ...describeSharing(controller, namespace),
    nsze: blocks,
    ncap: blocks,
    nuse: isReached ? BigInt(usedBlocks) : 0n,
    nvmcap: isReached ? blocks * BigInt(namespace.blockBytes) : 0n,
    nsfeat: usedBytes === undefined ? 0 : NSFEAT_THIN,
    ...copyLimitsOf(controller.limits, namespace),
    nguid: uuidToBytes(namespace.nguid),
    ...describeFormats(namespace.lbaFormats, namespace.format),
    ...(namespace.isScratch && { vs: SCRATCH_MARK }),
  };
}

/** The fields that Identify Namespace and the I/O Command Set Independent structure both have. */
function describeSharing(
  controller: Controller,
  namespace: ServedNamespace,
): Pick<IdentifyNamespace, "nmic" | "rescap" | "anagrpid" | "nsattr"> {
  return {
    // On a fabric, even a private namespace has a controller for each path of its one host.
    nmic: namespace.hosts.isPrivate && !controller.port ? 0 : NMIC_SHARED,
    rescap: RESCAP | (namespace.reservationKeeper ? RESCAP_PERSISTS : 0),
    anagrpid: controller.port ? namespace.anaGroup : 0,
    nsattr: controller.isWriteProtected(namespace) ? NSATTR_WRITE_PROTECTED : 0,
  };
}
