/** The options that make a namespace zoned. */

import { MAX_ZONES, type Zoning } from "@nvmeof/controller";
import { formatSize } from "@nvmeof/wire";
import { z } from "zod";
import { flag, orNull, size, whole } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";

/** Zones must be whole blocks of any size to which a host may format the namespace. */
const UNIT_BYTES = 4096;

export const zoneSchema = z.object({
  /** Its zones take writes only in order. It needs `zoneSize`, and memory to keep the data in. */
  zoned: orNull(flag),
  /** Such as `64m`: a power of two, which divides the namespace's size. */
  zoneSize: size.optional(),
  /** How much of each zone can be written. All of it unless given. */
  zoneCapacity: size.optional(),
  /** How many zones may be open at once. As many as may be active, unless given. */
  maxOpen: orNull(whole(1, MAX_ZONES)),
  /** How many zones may be open or closed at once. Any number unless given. */
  maxActive: orNull(whole(1, MAX_ZONES)),
});

/** What zones depend on in the rest of a namespace's options. */
interface Ground {
  readonly store: string;
  readonly sizeBytes: number;
  readonly hasCache: boolean;
}

/** Undefined for a namespace that is not zoned. */
export function zoningOf(options: z.output<typeof zoneSchema>, ground: Ground): Zoning | undefined {
  const { zoned, zoneSize, zoneCapacity, maxOpen, maxActive } = options;
  if (!zoned) {
    const stray = Object.entries({ zoneSize, zoneCapacity, maxOpen, maxActive }).find(
      ([, value]) => value !== undefined,
    );
    if (stray) throw new Mistake("only a zoned namespace has zones; add zoned", [stray[0]]);
    return undefined;
  }
  checkStore(ground);
  if (zoneSize === undefined) {
    throw new Mistake("a zoned namespace needs a zone size, such as zone-size=64m", ["zoned"]);
  }
  const zoning = {
    zoneBytes: zoneSize,
    capacityBytes: zoneCapacity ?? zoneSize,
    maxOpen: maxOpen ?? maxActive,
    maxActive,
  };
  checkSizes(zoning, ground);
  checkLimits(zoning, ground.sizeBytes / zoneSize);
  return zoning;
}

function checkStore({ store, hasCache }: Ground): void {
  const refuse = (problem: string): never => {
    throw new Mistake(problem, ["zoned"]);
  };
  if (store === "file") {
    refuse("an image cannot be zoned, as a raw file has no place for write pointers; use memory");
  }
  if (store === "null") refuse("a null namespace cannot be zoned, as it keeps nothing; use memory");
  if (hasCache) {
    refuse(
      "a zoned namespace cannot have a volatile cache, which loses writes in any order and would leave holes before a write pointer",
    );
  }
}

function checkSizes({ zoneBytes, capacityBytes }: Zoning, { sizeBytes }: Ground): void {
  const zones = `zones of ${formatSize(zoneBytes)}`;
  if (zoneBytes < UNIT_BYTES || 2 ** Math.round(Math.log2(zoneBytes)) !== zoneBytes) {
    const rule = `a zone's size must be a power of two, as Linux takes no other, from 4k up`;
    throw new Mistake(rule, ["zoneSize"]);
  }
  if (sizeBytes % zoneBytes !== 0) {
    throw new Mistake(`a size of ${sizeBytes} bytes is not one or more ${zones}`, ["zoneSize"]);
  }
  if (sizeBytes / zoneBytes > MAX_ZONES) {
    const problem = `${formatSize(sizeBytes)} would be ${sizeBytes / zoneBytes} ${zones}`;
    throw new Mistake(`${problem}, and a namespace may have ${MAX_ZONES}`, ["zoneSize"]);
  }
  if (capacityBytes === 0 || capacityBytes > zoneBytes || capacityBytes % UNIT_BYTES !== 0) {
    const rule = "a zone's capacity must be a multiple of 4k, from 4k up to the zone's size";
    throw new Mistake(rule, ["zoneCapacity"]);
  }
}

function checkLimits({ maxOpen = 0, maxActive }: Zoning, count: number): void {
  for (const [key, limit = 0] of Object.entries({ maxActive, maxOpen })) {
    if (limit > count) throw new Mistake(`the namespace has only ${count} zones`, [key]);
  }
  if (maxOpen > (maxActive ?? count)) {
    const problem = `an open zone is active too, so ${maxOpen} open zones pass the limit of ${maxActive!} active ones`;
    throw new Mistake(problem, ["maxOpen"]);
  }
}
