/** Zones as the library shows them. */

import { checkKeys, checkWhole } from "@nvmeof/config";
import type { NamespaceInfo, ReportedZone } from "@nvmeof/initiator";
import { ZoneState } from "@nvmeof/nvme";

const STATES = {
  empty: ZoneState.empty,
  "implicitly-open": ZoneState.implicitlyOpen,
  "explicitly-open": ZoneState.explicitlyOpen,
  closed: ZoneState.closed,
  full: ZoneState.full,
  "read-only": ZoneState.readOnly,
  offline: ZoneState.offline,
} as const;

export type ZoneStateName = keyof typeof STATES;

const STATE_NAMES = Object.keys(STATES) as ZoneStateName[];

/** What all the zones of a namespace have in common. */
export interface ZoneLayout {
  readonly count: number;
  /** Bytes from the start of one zone to the start of the next. */
  readonly zoneSize: number;
  /** How many may be open at once. Null for no limit. */
  readonly maxOpen: number | null;
  /** How many may be open or closed at once. Null for no limit. */
  readonly maxActive: number | null;
  /** The most bytes in one append. */
  readonly maxAppendSize: number;
}

export interface Zone {
  /** Its first block. */
  readonly lba: number;
  /** How many of its blocks can be written. */
  readonly capacity: number;
  /** The block at which the next write must start. Null if it is full, read-only or offline. */
  readonly writePointer: number | null;
  readonly state: ZoneStateName | "unknown";
}

export interface ZoneQuery {
  /** Begin with the zone that has this block. 0 unless given. */
  readonly lba?: number;
  /** The most zones to report. All unless given. */
  readonly count?: number;
  /** Report only the zones in this state. */
  readonly state?: ZoneStateName;
}

export function zoneLayoutOf({ zoning, sizeBytes }: NamespaceInfo): ZoneLayout | undefined {
  if (!zoning) return undefined;
  const limit = (most: number): number | null => (most === Infinity ? null : most);
  return {
    count: Math.floor(sizeBytes / zoning.zoneBytes),
    zoneSize: zoning.zoneBytes,
    maxOpen: limit(zoning.maxOpen),
    maxActive: limit(zoning.maxActive),
    maxAppendSize: zoning.maxAppendBytes,
  };
}

export function checkZoneQuery(query: ZoneQuery): [lba: number, count: number, state?: number] {
  checkKeys("option", query, ["lba", "count", "state"]);
  const { lba = 0, count = Number.MAX_SAFE_INTEGER, state } = query;
  if (state !== undefined) checkKeys("zone state", { [state]: true }, STATE_NAMES);
  const most = Number.MAX_SAFE_INTEGER;
  return [
    checkWhole("lba", lba, 0, most),
    checkWhole("count", count, 1, most),
    state && STATES[state],
  ];
}

export function zoneOf({ slba, capacity, writePointer, state }: ReportedZone): Zone {
  const name = STATE_NAMES.find((each) => STATES[each] === state);
  return { lba: slba, capacity, writePointer: writePointer ?? null, state: name ?? "unknown" };
}
