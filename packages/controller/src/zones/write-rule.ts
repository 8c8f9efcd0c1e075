/**
 * The rule for every command that writes blocks of a zoned namespace. The command has the store to
 * itself from this check until it ends, and `recordChange` moves the write pointer over just those
 * blocks that the store has taken.
 */

import { CommandField, IoOpcode, Status } from "@nvmeof/nvme";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";

/** Whether the zones, if there are any, take a write of these blocks. If not, it has been failed. */
export function zonesTakeWrite(
  request: Request,
  { zones }: ServedNamespace,
  slba: number,
  blocks: number,
): boolean {
  const status = zones?.checkWrite(slba, blocks) ?? Status.success;
  if (status !== Status.success) request.refuse(status, CommandField.cdw10);
  return status === Status.success;
}

/** The first block of a command that names one range. Zone Append names only the zone. */
export function firstBlockOf({ command, controller }: Request): number {
  const { opcode, nsid, slba } = command;
  const zones = opcode === IoOpcode.zoneAppend ? controller.namespaces.get(nsid)?.zones : undefined;
  return zones?.hasZoneAt(slba) ? zones.writePointerOf(zones.zoneAt(slba)) : slba;
}
