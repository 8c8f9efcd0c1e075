import {
  AsyncEvents,
  Cmic,
  COMMAND_BYTES,
  COMPLETION_BYTES,
  ControllerType,
  Ctratt,
  FUSES_COMPARE_AND_WRITE,
  IdentifyController,
  Lpa,
  NWPC_WRITE_PROTECT,
  Oacs,
  Oncs,
  PAGE_BYTES,
  Sanicap,
  Vwc,
} from "@nvmeof/nvme";
import { NS_PER_S } from "@nvmeof/wire";
import { MAX_EVENT_REQUESTS } from "../../async-events.js";
import type { Controller, FabricsAttachment } from "../../controller.js";
import { ERROR_LOG_ENTRIES } from "../../error-log.js";
import { RETRY_DELAY_TIMES } from "../../faults/retry-delay.js";
import { CRITICAL_KELVIN, WARNING_KELVIN } from "../../feature-values.js";
import { KEEP_ALIVE_GRANULARITY_MS } from "../../keep-alive-timer.js";
import { capacityOf, unallocatedBytesOf } from "../../namespace-provider.js";
import { MAX_NSID } from "../../namespace.js";
import { MAX_ANA_GROUP } from "../../port.js";
import { NVME_VERSION } from "../../register-file.js";
import type { Request } from "../../request.js";
import { EXTENDED_NS } from "../../self-test.js";
import { maxFusedBytes } from "../fused.js";
import { NVM_COMMAND_SET } from "../nvm-command-set.js";
import { COPY_FORMATS } from "../range-list.js";

const DSTO_ONE_TEST_IN_SUBSYSTEM = 1;
/** Firmware Updates: there is one firmware slot, and it cannot be written. */
const FRMW_ONE_READ_ONLY_SLOT = 0b11;
/** Format NVM Attributes: it takes a cryptographic erase, and acts on each namespace alone. */
const FNA = 0b100;
/** ANA Capabilities: all five states can be reported, and a namespace keeps its group. */
const ANACAP = 0b101_1111;
/** A host may name the group of a namespace that it creates. */
const ANACAP_CHOSEN_GROUP = 1 << 7;
/** ANA Transition Time: how long a host should wait for a group in the change state. */
const ANATT_SECONDS = 10;
const LARGEST_BLOCK_BYTES = 4096;

export function identifyController(request: Request): void {
  request.send(IdentifyController.encode(describeController(request.controller)));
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
    ...(!subsystem.isDiscovery && target.namespaceProvider && describeManagement(controller)),
  };
}

/** The total is of what this host may see, so it tells nothing of any other namespace. */
function describeManagement({ target, namespaces, port }: Controller): Partial<IdentifyController> {
  const unvmcap = BigInt(unallocatedBytesOf(target.namespaceProvider!));
  return {
    oacs: IO_CONTROLLER.oacs! | Oacs.namespaceManagement,
    tnvmcap: unvmcap + capacityOf(namespaces.allocated),
    unvmcap,
    ...(port && { anacap: ANACAP | ANACAP_CHOSEN_GROUP }),
  };
}

const DISCOVERY_CONTROLLER: Partial<IdentifyController> = {
  cntrltype: ControllerType.discovery,
  oaes: AsyncEvents.discoveryChanged.enableBit,
  ctratt: Ctratt.trafficBasedKeepAlive,
  lpa: Lpa.extendedData,
};

const IO_CONTROLLER: Partial<IdentifyController> = {
  cntrltype: ControllerType.io,
  cmic: Cmic.manyPorts | Cmic.manyControllers,
  oaes: AsyncEvents.namespacesChanged.enableBit,
  ctratt: Ctratt.wideHostId,
  oacs: Oacs.formatNvm | Oacs.selfTest,
  // Every Abort completes at once, so any limit holds. The standard recommends four.
  acl: 3,
  frmw: FRMW_ONE_READ_ONLY_SLOT,
  lpa: Lpa.healthOfEachNamespace | Lpa.commandEffects | Lpa.extendedData | Lpa.supportLogs,
  elpe: ERROR_LOG_ENTRIES - 1,
  wctemp: WARNING_KELVIN,
  cctemp: CRITICAL_KELVIN,
  edstt: Math.ceil(EXTENDED_NS / (60 * NS_PER_S)),
  dsto: DSTO_ONE_TEST_IN_SUBSYSTEM,
  // The required size and the largest are the same, each as a power of two.
  sqes: Math.log2(COMMAND_BYTES) * 0x11,
  cqes: Math.log2(COMPLETION_BYTES) * 0x11,
  sanicap: Sanicap.blockErase | Sanicap.overwrite | Sanicap.leavesMediaAlone,
  nn: MAX_NSID,
  oncs: NVM_COMMAND_SET.commands.reduce(
    (bits, each) => bits | (each?.oncsBit ?? 0),
    Oncs.saveAndSelect,
  ),
  fna: FNA,
  ocfs: COPY_FORMATS,
  fuses: FUSES_COMPARE_AND_WRITE,
  vwc: Vwc.present | Vwc.flushesAllNamespaces,
  // The states that a host cannot leave again need a Replay Protected Memory Block to authorize them.
  nwpc: NWPC_WRITE_PROTECT,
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
      ctratt: IO_CONTROLLER.ctratt! | Ctratt.trafficBasedKeepAlive,
      anatt: ANATT_SECONDS,
      anacap: ANACAP,
      anagrpmax: MAX_ANA_GROUP,
      nanagrpid: subsystem.maxAnaGroups,
      mnan: subsystem.maxNamespaces,
      ioccsz: (COMMAND_BYTES + port.inCapsuleBytes) / 16,
      iorcsz: COMPLETION_BYTES / 16,
      msdbd: 1,
      ...RETRY_DELAY_TIMES,
    }),
  };
}
