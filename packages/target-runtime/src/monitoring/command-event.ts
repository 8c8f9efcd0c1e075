import type { WatchedCommand } from "@nvmeof/controller";
import {
  AdminOpcode,
  ALL_NAMESPACES,
  DSM_DEALLOCATE,
  FabricsType,
  FORCE_UNIT_ACCESS,
  IoOpcode,
  SELECT_ALL_ZONES,
  Status,
  statusCode,
  statusName,
  ZoneAction,
} from "@nvmeof/nvme";
import { NS_PER_US, wordsFor } from "@nvmeof/wire";
import type { CommandEvent, Origin } from "./events.js";

const inHex = (code: number): string => `0x${code.toString(16).padStart(2, "0")}`;

/** Each name is made when it is first needed, and only once. */
function namer(table: Readonly<Record<string, number>>, prefix = ""): (code: number) => string {
  const names: string[] = [];
  return (code) =>
    (names[code] ??= wordsFor(table, code)?.replaceAll(" ", "-") ?? prefix + inHex(code));
}

const ioName = namer(IoOpcode);
const zoneActionName = namer(ZoneAction);
const adminName = namer(AdminOpcode);
const fabricsName = namer(FabricsType, "fabrics-");

export function opcodeNameOf({ command, isIo }: WatchedCommand): string {
  if (command.isFabrics) return fabricsName(command.fctype);
  return isIo ? ioName(command.opcode) : adminName(command.opcode);
}

function statusNameOf({ status, command }: WatchedCommand): string {
  if (status === undefined) return "unanswered";
  return status === Status.success ? "success" : statusName(status, command.isFabrics);
}

export function commandEventOf(
  watched: WatchedCommand,
  { host, subsystem, listener }: Origin,
  timeUs: number,
  latencyNs: number,
): CommandEvent {
  const { command, range, ranges, status } = watched;
  const { nsid } = command;
  const event: CommandEvent = {
    timeUs,
    host,
    subsystem,
    listener,
    cntlid: watched.queue.controller?.cntlid ?? null,
    queue: watched.queue.qid,
    cid: command.cid,
    opcode: opcodeNameOf(watched),
    nsid: command.isFabrics || nsid === 0 || nsid === ALL_NAMESPACES ? null : nsid,
    lba: ranges[0]?.slba ?? null,
    blocks: ranges.length > 0 ? watched.blocks : null,
    bytes: watched.bytes,
    fua: range === "single" && (command.cdw12 & FORCE_UNIT_ACCESS) !== 0,
    status: statusNameOf(watched),
    statusCode: status === undefined ? null : statusCode(status),
    latencyUs: Math.round(latencyNs) / NS_PER_US,
  };
  if (watched.namespace?.zoning && command.opcode === IoOpcode.zoneManagementSend) {
    const lba = command.cdw13 & SELECT_ALL_ZONES ? null : command.slba;
    return { ...event, lba, zoneAction: zoneActionName(command.cdw13 & 0xff) };
  }
  if (range !== "list") return event;
  return {
    ...event,
    ranges: ranges.map(({ slba: lba, blocks }) => ({ lba, blocks })),
    deallocate:
      command.opcode === IoOpcode.datasetManagement && (command.cdw11 & DSM_DEALLOCATE) !== 0,
  };
}
