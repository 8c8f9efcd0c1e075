import {
  ALL_NAMESPACES,
  ANA_GROUPS_ONLY,
  AsyncEvents,
  CommandEffect,
  CommandField,
  encodeDwordList,
  FirmwareSlotLog,
  joinDwords,
  LOG_SUPPORTED,
  LogId,
  NSIDS_PER_LIST,
  OFFSET_IS_INDEX,
  RETAIN_ASYNC_EVENT,
  Status,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import { type ControllerKind, EVERY_KIND, IO_KINDS } from "../controller-kind.js";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import { encodeAnaLogOf } from "./ana-log.js";
import { discoveryLogBytes, encodeDiscoveryLog } from "./discovery-log.js";
import { type AdminEffects, readEffectsLog } from "./effects-log.js";
import { featureOf } from "./feature-table.js";
import { readHealthLog } from "./health-log.js";
import { readSanitizeLog } from "./sanitize.js";

/** A log's bytes. One that may be long need not be an array, and can encode just the part asked for. */
interface Contents {
  readonly length: number;
  subarray(start: number, end: number): Uint8Array;
}

interface LogPage {
  /** The kinds of controller that have the log. */
  readonly on: readonly ControllerKind[];
  /** Returns undefined if it has refused the command. */
  readonly read: (request: Request, adminEffects: AdminEffects) => Contents | undefined;
  /** For a log that is used up by being read. */
  readonly consume?: (controller: Controller) => void;
}

const LOG_PAGES = new Map<number, LogPage>([
  [LogId.supportedLogs, { on: EVERY_KIND, read: readSupportedLogs }],
  [LogId.error, { on: IO_KINDS, read: ({ controller }) => controller.errors.encode() }],
  [LogId.health, { on: IO_KINDS, read: readHealthLog }],
  [LogId.firmwareSlot, { on: IO_KINDS, read: readFirmwareSlots }],
  [
    LogId.changedNamespaces,
    {
      on: IO_KINDS,
      read: readChangedNamespaces,
      consume: ({ changedNamespaces }) => changedNamespaces.clear(),
    },
  ],
  [LogId.commandEffects, { on: IO_KINDS, read: readEffectsLog }],
  [
    LogId.selfTest,
    {
      on: IO_KINDS,
      read: ({ controller }) => controller.subsystem.selfTest.encodeLog(controller.namespaces),
    },
  ],
  [LogId.ana, { on: ["message"], read: readAnaLog }],
  [LogId.featureEffects, { on: EVERY_KIND, read: readFeatureEffects }],
  // No command of the NVMe Management Interface is supported.
  [LogId.managementEffects, { on: IO_KINDS, read: () => encodeDwordList([]) }],
  [LogId.discovery, { on: ["discovery"], read: readDiscoveryLog }],
  [
    LogId.reservationNotification,
    {
      on: IO_KINDS,
      read: ({ controller }) => controller.reservationLog.encodeOldest(),
      consume: dropOldestNotification,
    },
  ],
  [LogId.sanitize, { on: IO_KINDS, read: readSanitizeLog }],
]);

export function getLogPage(request: Request, adminEffects: AdminEffects): void {
  const { command, controller } = request;
  const logId = command.cdw10 & 0xff;
  const length = ((command.cdw10 >>> 16) + (command.cdw11 & 0xffff) * 0x10000 + 1) * 4;
  const offset = joinDwords(command.cdw12, command.cdw13);
  const page = logPageOf(controller, logId);
  if (!page) {
    request.refuse(Status.invalidLogPage, CommandField.cdw10);
    return;
  }
  const contents = page.read(request, adminEffects);
  if (!contents) return;
  if (command.cdw14 & OFFSET_IS_INDEX) {
    request.refuse(Status.invalidField, CommandField.cdw14);
  } else if (offset % 4 !== 0 || offset > contents.length) {
    request.refuse(Status.invalidField, CommandField.cdw12);
  } else if (request.mapData(length)) {
    if (!(command.cdw10 & RETAIN_ASYNC_EVENT)) controller.events.logWasRead(logId);
    page.consume?.(controller);
    // Whatever is asked for beyond the log's end reads as zeroes.
    const part = Buffer.concat([contents.subarray(offset, offset + length)], length);
    request.succeedWith(payloadOf(part));
  }
}

function logPageOf({ kind }: Controller, logId: number): LogPage | undefined {
  const page = LOG_PAGES.get(logId);
  return page?.on.includes(kind) ? page : undefined;
}

/** A log of 1 KiB, with a dword for each of the 256 identifiers of logs or of features. */
function encodeByIdentifier(dwordOf: (identifier: number) => number): Uint8Array {
  const dwords = Array.from({ length: 256 }, (_, identifier) => dwordOf(identifier));
  return encodeDwordList(dwords).subarray(0, dwords.length * 4);
}

function readSupportedLogs({ controller }: Request): Uint8Array {
  return encodeByIdentifier((logId) => (logPageOf(controller, logId) ? LOG_SUPPORTED : 0));
}

function readFeatureEffects({ controller }: Request): Uint8Array {
  return encodeByIdentifier((fid) => {
    const feature = featureOf(controller, fid);
    return feature ? CommandEffect.supported | feature.scope | (feature.effects ?? 0) : 0;
  });
}

function readFirmwareSlots({ controller }: Request): Uint8Array {
  return FirmwareSlotLog.encode({ afi: 1, frs1: controller.target.settings.firmwareRevision });
}

function readChangedNamespaces({ controller }: Request): Uint8Array {
  const nsids = [...controller.changedNamespaces].sort((a, b) => a - b);
  return encodeDwordList(nsids.length > NSIDS_PER_LIST ? [ALL_NAMESPACES] : nsids);
}

function readAnaLog({ command, controller }: Request): Uint8Array {
  return encodeAnaLogOf(controller, (command.cdw10 & ANA_GROUPS_ONLY) !== 0);
}

function readDiscoveryLog({ controller }: Request): Contents {
  return {
    length: discoveryLogBytes(controller),
    subarray: (start, end) => encodeDiscoveryLog(controller, start, end - start),
  };
}

function dropOldestNotification({ reservationLog, events }: Controller): void {
  reservationLog.dropOldest();
  if (!reservationLog.isEmpty) events.raise(AsyncEvents.reservation);
}
