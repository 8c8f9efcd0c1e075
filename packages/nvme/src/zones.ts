/**
 * The Zoned Namespace Command Set. A zoned namespace is cut into zones of one size. Each zone takes
 * writes only at its write pointer, and must be reset before its blocks can be written again.
 */

import { array, type Decoded, defineLayout, u16, u32, u64, u8 } from "@nvmeof/wire";

/** Zone State (ZS). An open or a closed zone is also called active. */
export const ZoneState = {
  empty: 0x1,
  /** A write opened it, and the controller may close it to make room for another. */
  implicitlyOpen: 0x2,
  /** The host opened it, and it stays open until it is full or the host says otherwise. */
  explicitlyOpen: 0x3,
  closed: 0x4,
  readOnly: 0xd,
  full: 0xe,
  offline: 0xf,
} as const;

/** Zone Send Action (ZSA), in the low byte of Zone Management Send's dword 13. */
export const ZoneAction = { close: 1, finish: 2, open: 3, reset: 4, offline: 5 } as const;
export type ZoneAction = (typeof ZoneAction)[keyof typeof ZoneAction];

/** Select All, in the same dword: act on every zone whose state suits the action. */
export const SELECT_ALL_ZONES = 1 << 8;

/** The Zone Receive Action (ZRA) that lists zones, in the low byte of the command's dword 13. */
export const REPORT_ZONES = 0;

/** The state that each filter of a report selects, from filter 1 on. Filter 0 selects all. */
export const ZONE_FILTERS: readonly number[] = [
  ZoneState.empty,
  ZoneState.implicitlyOpen,
  ZoneState.explicitlyOpen,
  ZoneState.closed,
  ZoneState.full,
  ZoneState.readOnly,
  ZoneState.offline,
];

/** Partial Report, in dword 13: the header counts only the zones that fit in the data. */
export const PARTIAL_ZONE_REPORT = 1 << 16;

/**
 * Protection Information Remap (PIREMAP), in Zone Append's dword 12. The host cannot know where its
 * blocks will land, so it numbers their reference tags from the zone's start, and the controller
 * moves the tags along with the blocks.
 */
export const REMAP_PROTECTION = 1 << 25;

/** The only Zone Type (ZT) that the standard has: Sequential Write Required. */
export const SEQUENTIAL_ZONE = 2;

/** The start of a report: the Number of Zones. Descriptors follow it. */
export const ZoneReportHeader = defineLayout(64, { zones: u64(0) });

export const ZoneDescriptor = defineLayout(64, {
  zt: u8(0),
  /** A `ZoneState`, in the upper four bits. */
  zs: u8(1),
  /** Zone Capacity: how many of the zone's blocks can be written. */
  zcap: u64(8),
  /** Zone Start Logical Block Address. */
  zslba: u64(16),
  /** Write Pointer. It has no meaning in a zone that is full, read only or offline. */
  wp: u64(24),
});

/** Optional Zoned Command Support: a read may run from one zone into the next. */
export const READS_ACROSS_ZONES = 1;

/** The Identify Namespace data structure that is specific to this command set. */
export const IdentifyZonedNamespace = defineLayout(4096, {
  /** Zone Operation Characteristics: whether the controller may resize or finish zones unasked. */
  zoc: u16(0),
  ozcs: u16(2),
  /** Maximum Active Resources and Maximum Open Resources count from zero. All ones is no limit. */
  mar: u32(4),
  mor: u32(8),
  /** LBA Format Extensions: the Zone Size, in blocks, under each of the namespace's formats. */
  lbafe: array(2816, 64, defineLayout(16, { zsze: u64(0) })),
});
export type IdentifyZonedNamespace = Decoded<typeof IdentifyZonedNamespace>;

/** What `mar` and `mor` say where there is no limit. */
export const NO_ZONE_LIMIT = 0xffffffff;

/** The Identify Controller data structure that is specific to this command set. */
export const IdentifyZonedController = defineLayout(4096, {
  /** Zone Append Size Limit, as a power of two of pages. 0 leaves only the limit on any transfer. */
  zasl: u8(0),
});

export const isOpenZone = (state: number): boolean =>
  state === ZoneState.implicitlyOpen || state === ZoneState.explicitlyOpen;

export const isActiveZone = (state: number): boolean =>
  isOpenZone(state) || state === ZoneState.closed;
