/** Zone Management Send, which changes the states of zones, and Receive, which reports them. */

import {
  CommandField,
  PARTIAL_ZONE_REPORT,
  REPORT_ZONES,
  SELECT_ALL_ZONES,
  SEQUENTIAL_ZONE,
  Status,
  type StatusCallback,
  ZONE_FILTERS,
  ZoneAction,
  ZoneDescriptor,
  ZoneReportHeader,
} from "@nvmeof/nvme";
import { payloadOf } from "@nvmeof/wire";
import { atStore } from "../commands/access.js";
import { end } from "../commands/blocks.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import type { ZoneTable } from "./zone-table.js";

/** Set Zone Descriptor Extension is not among them, as these zones have no extensions. */
const ACTIONS = Object.values(ZoneAction);

export function zoneManagementSend(request: Request, namespace: ServedNamespace): void {
  const action = ACTIONS.find((each) => each === (request.command.cdw13 & 0xff));
  if (action) atStore(request, namespace, undefined, () => act(request, namespace, action));
  else request.refuse(Status.invalidField, CommandField.cdw13);
}

function act(request: Request, namespace: ServedNamespace, action: ZoneAction): void {
  const zones = namespace.zones!;
  const { slba, cdw13 } = request.command;
  const isForAll = (cdw13 & SELECT_ALL_ZONES) !== 0;
  if (!isForAll && !zones.hasZoneAt(slba)) {
    const isInside = namespace.contains(slba, 1);
    request.refuse(isInside ? Status.invalidField : Status.lbaOutOfRange, CommandField.cdw10);
    return;
  }
  const chosen = isForAll ? zones.selectedBy(action) : [zones.zoneAt(slba)];
  const record: StatusCallback = (status) => {
    if (status === Status.success) for (const zone of chosen) zones.recordAction(action, zone);
    end(request, status);
  };
  const status = zones.checkAction(action, chosen);
  if (status !== Status.success || action !== ZoneAction.reset) {
    record(status);
    return;
  }
  // Select All leaves out only the empty zones, which have nothing to lose.
  if (isForAll) namespace.deallocate(0, namespace.blockCount, record);
  else namespace.deallocate(slba, zones.shape.zoneBlocks, record);
}

export function zoneManagementReceive(request: Request, namespace: ServedNamespace): void {
  const { slba, cdw12, cdw13 } = request.command;
  const filter = (cdw13 >>> 8) & 0xff;
  // The Number of Dwords counts from zero.
  const length = (cdw12 + 1) * 4;
  if ((cdw13 & 0xff) !== REPORT_ZONES || filter > ZONE_FILTERS.length) {
    request.refuse(Status.invalidField, CommandField.cdw13);
  } else if (request.mapData(length)) {
    atStore(request, namespace, undefined, () => {
      if (!namespace.contains(slba, 1)) {
        request.refuse(Status.lbaOutOfRange, CommandField.cdw10);
        return;
      }
      const isPartial = (cdw13 & PARTIAL_ZONE_REPORT) !== 0;
      const query = { slba, state: ZONE_FILTERS[filter - 1], isPartial, length };
      request.succeedWith(payloadOf(encodeReport(namespace.zones!, query)));
    });
  }
}

interface Query {
  /** The report begins with the zone that has this block. */
  readonly slba: number;
  /** Undefined for zones in any state. */
  readonly state: number | undefined;
  readonly isPartial: boolean;
  readonly length: number;
}

function encodeReport(zones: ZoneTable, { slba, state, isPartial, length }: Query): Uint8Array {
  const room = Math.floor((length - ZoneReportHeader.size) / ZoneDescriptor.size);
  const descriptors: Uint8Array[] = [];
  let matches = 0;
  for (let zone = zones.zoneAt(slba); zone < zones.shape.count; zone++) {
    if (isPartial && matches >= room) break;
    if (state !== undefined && zones.stateOf(zone) !== state) continue;
    if (matches++ < room) descriptors.push(encodeDescriptor(zones, zone));
  }
  const header = ZoneReportHeader.encode({ zones: BigInt(matches) });
  return Buffer.concat([header, ...descriptors], length);
}

function encodeDescriptor(zones: ZoneTable, zone: number): Uint8Array {
  return ZoneDescriptor.encode({
    zt: SEQUENTIAL_ZONE,
    zs: zones.stateOf(zone) << 4,
    zcap: BigInt(zones.shape.capacityBlocks),
    zslba: BigInt(zones.startOf(zone)),
    wp: BigInt(zones.writePointerOf(zone)),
  });
}
