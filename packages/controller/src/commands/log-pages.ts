import {
  ALL_NAMESPACES,
  ANA_GROUPS_ONLY,
  AsyncEvents,
  CommandEffect,
  CommandField,
  encodeDwordList,
  FirmwareSlotLog,
  joinDwords,
  LogId,
  NSIDS_PER_LIST,
  RETAIN_ASYNC_EVENT,
  Status,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import { encodeAnaLogOf } from "./ana-log.js";
import { discoveryLogBytes, encodeDiscoveryLog } from "./discovery-log.js";
import { encodeHealthLog } from "./health-log.js";
import { NVM_COMMAND_SET } from "./nvm-command-set.js";

type AdminSupport = (controller: Controller, opcode: number) => boolean;

export function getLogPage(request: Request, hasAdminCommand: AdminSupport): void {
  const { command, controller } = request;
  const logId = command.cdw10 & 0xff;
  const length = ((command.cdw10 >>> 16) + (command.cdw11 & 0xffff) * 0x10000 + 1) * 4;
  const offset = joinDwords(command.cdw12, command.cdw13);
  const { isDiscovery } = controller.subsystem;
  const page = isDiscovery ? undefined : encodeLog(request, logId, hasAdminCommand);

  if (isDiscovery ? logId !== LogId.discovery : !page) {
    request.refuse(Status.invalidLogPage, CommandField.cdw10);
  } else if (logId === LogId.health && command.nsid !== 0 && command.nsid !== ALL_NAMESPACES) {
    request.refuse(Status.invalidField, CommandField.nsid);
  } else if (offset % 4 !== 0 || offset > (page?.length ?? discoveryLogBytes(controller))) {
    request.refuse(Status.invalidField, CommandField.cdw12);
  } else if (request.mapData(length)) {
    if (!(command.cdw10 & RETAIN_ASYNC_EVENT)) controller.events.logWasRead(logId);
    consume(controller, logId);
    const part = page?.subarray(offset) ?? encodeDiscoveryLog(controller, offset, length);
    // Whatever is asked for beyond the log's end reads as zeroes.
    request.succeedWith(payloadOf(Buffer.concat([part], length)));
  }
}

/** Some logs are used up by being read. */
function consume({ changedNamespaces, reservationLog, events }: Controller, logId: number): void {
  if (logId === LogId.changedNamespaces) changedNamespaces.clear();
  if (logId !== LogId.reservationNotification) return;
  reservationLog.dropOldest();
  if (!reservationLog.isEmpty) events.raise(AsyncEvents.reservation);
}

function encodeLog(
  { command, controller }: Request,
  logId: number,
  hasAdminCommand: AdminSupport,
): Uint8Array | undefined {
  switch (logId) {
    case LogId.error:
      return controller.errors.encode();
    case LogId.health:
      return encodeHealthLog(controller);
    case LogId.firmwareSlot:
      return FirmwareSlotLog.encode({ afi: 1, frs1: controller.target.settings.firmwareRevision });
    case LogId.changedNamespaces: {
      const nsids = [...controller.changedNamespaces].sort((a, b) => a - b);
      return encodeDwordList(nsids.length > NSIDS_PER_LIST ? [ALL_NAMESPACES] : nsids);
    }
    case LogId.commandEffects:
      return encodeEffectsLog(controller, hasAdminCommand);
    case LogId.ana:
      return controller.port && encodeAnaLogOf(controller, (command.cdw10 & ANA_GROUPS_ONLY) !== 0);
    case LogId.reservationNotification:
      return controller.reservationLog.encodeOldest();
    default:
      return undefined;
  }
}

/**
 * The Commands Supported and Effects log has a dword for each admin opcode, and then one for each
 * I/O opcode. It is made from the descriptors, so it cannot claim a command that does not work.
 */
function encodeEffectsLog(controller: Controller, hasAdminCommand: AdminSupport): Uint8Array {
  const { supported, changesBlocks } = CommandEffect;
  const admin = Array.from({ length: 256 }, (_, opcode) =>
    hasAdminCommand(controller, opcode) ? supported : 0,
  );
  const io = NVM_COMMAND_SET.map((each) =>
    each ? supported | (each.changesBlocks ? changesBlocks : 0) : 0,
  );
  return encodeDwordList([...admin, ...io]);
}
