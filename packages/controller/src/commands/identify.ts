import {
  ALL_NAMESPACES,
  AnaState,
  AsyncEvents,
  Cmic,
  Cns,
  COMMAND_BYTES,
  CommandField,
  COMPLETION_BYTES,
  ControllerType,
  DescriptorType,
  encodeDwordList,
  IDENTIFY_BYTES,
  IdentifyController,
  IdentifyNamespace,
  NamespaceDescriptor,
  NSIDS_PER_LIST,
  Oncs,
  PAGE_BYTES,
  SCRATCH_MARK,
  Status,
} from "@nvmeof/nvme";
import { uuidToBytes } from "@nvmeof/wire";
import { MAX_EVENT_REQUESTS } from "../async-events.js";
import type { Controller, FabricsAttachment } from "../controller.js";
import { ERROR_LOG_ENTRIES } from "../error-log.js";
import { RETRY_DELAY_TIMES } from "../faults/retry-delay.js";
import { CRITICAL_KELVIN, WARNING_KELVIN } from "../feature-values.js";
import { KEEP_ALIVE_GRANULARITY_MS } from "../keep-alive-timer.js";
import { type AttachedNamespace, MAX_NSID } from "../namespace.js";
import { MAX_ANA_GROUP } from "../port.js";
import { NVME_VERSION } from "../register-file.js";
import type { Request } from "../request.js";
import { maxFusedBytes } from "./fused.js";
import { NVM_COMMAND_SET } from "./nvm-command-set.js";

/**
 * Log Page Attributes: the effects log exists, and Get Log Page takes an offset and a long length.
 */
const Lpa = { commandEffects: 2, extendedData: 4 } as const;
/** Volatile Write Cache: there is one, and a Flush may name all namespaces at once. */
const Vwc = { present: 1, flushesAllNamespaces: 6 } as const;
/** Deallocate Logical Block Features: what a deallocated block reads as. */
const Dlfeat = { readsZeroes: 1 } as const;
/** Controller Attributes: a Host Identifier may have 128 bits. */
const CTRATT_WIDE_HOST_ID = 1;
/** Firmware Updates: there is one firmware slot, and it cannot be written. */
const FRMW_ONE_READ_ONLY_SLOT = 0b11;
const FUSES_COMPARE_AND_WRITE = 1;
/** ANA Capabilities: all five states can be reported, and a namespace keeps its group. */
const ANACAP = 0b101_1111;
/** ANA Transition Time: how long a host should wait for a group in the change state. */
const ANATT_SECONDS = 10;
/** Namespace Multi-path I/O and Sharing Capabilities: several controllers may reach it at once. */
const NMIC_SHARED = 1;
const NSATTR_WRITE_PROTECTED = 1;
/** Reservation Capabilities: all six types, and Ignore Existing Key as revision 1.3 defines it. */
const RESCAP = 0b1111_1110;
const RESCAP_PERSISTS = 1;
const LARGEST_BLOCK_BYTES = 4096;

/**
 * Identify returns the structure that its Controller or Namespace Structure (CNS) field selects.
 */
export function identify(request: Request): void {
  const { command, controller } = request;
  const { subsystem } = controller;
  const { nsid } = command;
  const cns = command.cdw10 & 0xff;
  const namespace = controller.namespaces.get(nsid);

  if (cns === Cns.controller) {
    request.send(IdentifyController.encode(describeController(controller)));
  } else if (subsystem.isDiscovery || cns > Cns.namespaceDescriptors) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (cns === Cns.activeNamespaces && nsid < ALL_NAMESPACES - 1) {
    const later = controller.namespaces.all.map((each) => each.nsid).filter((each) => each > nsid);
    request.send(encodeDwordList(later.slice(0, NSIDS_PER_LIST)));
  } else if (cns === Cns.namespace && nsid >= 1 && nsid <= MAX_NSID) {
    controller.formerDisks.delete(nsid);
    // An NSID that is valid but not in use reads as zeroes.
    request.send(
      IdentifyNamespace.encode(namespace ? describeNamespace(controller, namespace) : {}),
    );
  } else if (cns === Cns.namespaceDescriptors && namespace) {
    request.send(encodeDescriptors(namespace));
  } else {
    request.refuse(Status.invalidNamespace, CommandField.nsid);
  }
}

function describeController(controller: Controller): Partial<IdentifyController> {
  const { subsystem, attachment, limits, target } = controller;
  return {
    sn: subsystem.serial,
    mn: subsystem.model,
    fr: target.settings.firmwareRevision,
    mdts: Math.log2(limits.maxTransferBytes / PAGE_BYTES),
    cntlid: controller.cntlid,
    ver: NVME_VERSION,
    aerl: MAX_EVENT_REQUESTS - 1,
    subnqn: subsystem.nqn,
    ...(subsystem.isDiscovery ? DISCOVERY_CONTROLLER : IO_CONTROLLER),
    acwu: subsystem.isDiscovery ? 0 : maxFusedBytes(limits) / LARGEST_BLOCK_BYTES - 1,
    ...(attachment.model === "message" && describeFabric(controller, attachment)),
  };
}

const DISCOVERY_CONTROLLER: Partial<IdentifyController> = {
  cntrltype: ControllerType.discovery,
  oaes: AsyncEvents.discoveryChanged.enableBit,
  lpa: Lpa.extendedData,
};

const IO_CONTROLLER: Partial<IdentifyController> = {
  cntrltype: ControllerType.io,
  cmic: Cmic.manyPorts | Cmic.manyControllers,
  oaes: AsyncEvents.namespacesChanged.enableBit,
  ctratt: CTRATT_WIDE_HOST_ID,
  // Every Abort completes at once, so any limit holds. The standard recommends four.
  acl: 3,
  frmw: FRMW_ONE_READ_ONLY_SLOT,
  lpa: Lpa.commandEffects | Lpa.extendedData,
  elpe: ERROR_LOG_ENTRIES - 1,
  wctemp: WARNING_KELVIN,
  cctemp: CRITICAL_KELVIN,
  // The required size and the largest are the same, each as a power of two.
  sqes: Math.log2(COMMAND_BYTES) * 0x11,
  cqes: Math.log2(COMPLETION_BYTES) * 0x11,
  nn: MAX_NSID,
  oncs: NVM_COMMAND_SET.reduce((bits, each) => bits | (each?.oncsBit ?? 0), Oncs.saveAndSelect),
  fuses: FUSES_COMPARE_AND_WRITE,
  vwc: Vwc.present | Vwc.flushesAllNamespaces,
};

function describeFabric(
  { limits, subsystem }: Controller,
  { port }: FabricsAttachment,
): Partial<IdentifyController> {
  return {
    kas: KEEP_ALIVE_GRANULARITY_MS / 100,
    maxcmd: Math.min(limits.maxQueueEntries, 0xffff),
    sgls: port.sgls,
    ...(!subsystem.isDiscovery && {
      cmic: IO_CONTROLLER.cmic! | Cmic.reportsAna,
      oaes: IO_CONTROLLER.oaes! | AsyncEvents.anaChanged.enableBit,
      anatt: ANATT_SECONDS,
      anacap: ANACAP,
      anagrpmax: MAX_ANA_GROUP,
      nanagrpid: subsystem.maxAnaGroups,
      mnan: subsystem.maxNamespaces,
      ioccsz: (COMMAND_BYTES + port.inCapsuleBytes) / 16,
      iorcsz: COMPLETION_BYTES / 16,
      msdbd: 1,
      ...(limits.hasRetryDelays && RETRY_DELAY_TIMES),
    }),
  };
}

function describeNamespace(
  controller: Controller,
  namespace: AttachedNamespace,
): Partial<IdentifyNamespace> {
  const blocks = BigInt(namespace.blockCount);
  const state = controller.anaStateOf(namespace);
  // The standard has these two read as zero through a path that cannot reach the namespace.
  const used = state === AnaState.inaccessible || state === AnaState.persistentLoss ? 0n : blocks;
  const isProtected =
    namespace.readOnly || controller.target.faults.protects(controller, namespace.nsid);
  return {
    nsze: blocks,
    ncap: blocks,
    nuse: used,
    nvmcap: used * BigInt(namespace.blockBytes),
    nmic: NMIC_SHARED,
    rescap: RESCAP | (namespace.reservationKeeper ? RESCAP_PERSISTS : 0),
    dlfeat: Dlfeat.readsZeroes,
    anagrpid: controller.port ? namespace.anaGroup : 0,
    nsattr: isProtected ? NSATTR_WRITE_PROTECTED : 0,
    nguid: uuidToBytes(namespace.nguid),
    lbafs: [{ ms: 0, ds: Math.log2(namespace.blockBytes), rp: 0 }],
    ...(namespace.isScratch && { vs: SCRATCH_MARK }),
  };
}

function encodeDescriptors({ nguid, uuid }: AttachedNamespace): Uint8Array {
  const encode = (nidt: number, identifier: string): Uint8Array => {
    const nid = uuidToBytes(identifier);
    return NamespaceDescriptor.encode({ nidt, nidl: nid.length, nid });
  };
  const descriptors = [encode(DescriptorType.nguid, nguid), encode(DescriptorType.uuid, uuid)];
  return Buffer.concat(descriptors, IDENTIFY_BYTES);
}
