import { type Io, Operation } from "../engine/io.js";
import { Direction, type Job, RW_MODES } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import type { Filling } from "./disk-zones.js";
import type { TrackedZone } from "./tracked-zone.js";
import type { Placement, ZonedRegion } from "./zoned-region.js";

/** Chooses the zone for each write, within the limits, and says when a zone must be reset first. */
export class ZoneWriter {
  readonly #region: ZonedRegion;
  readonly #job: Job;
  readonly #isRandom: boolean;
  /** It must not destroy what it wrote, so it resets its zones before a pass, and none during it. */
  readonly #verifies: boolean;
  readonly #minBytes: number;
  readonly #grainBytes: number;
  readonly #sizeBytes: number;
  readonly #filling: Filling | undefined;
  /** The zone that sequential writes have got to. */
  #index = 0;
  #hasWritten = false;
  /** How many zones have been seen to, of those that are reset before a pass. */
  #swept = 0;
  /** Whether `zone_reset_frequency` resets the next write's zone. Undefined until that is decided. */
  #isResetDue: boolean | undefined;

  constructor(region: ZonedRegion, { job, grainBytes, sizeBytes }: Clone) {
    this.#region = region;
    this.#job = job;
    this.#isRandom = RW_MODES[job.rw].random;
    this.#verifies = job.verify !== "off";
    this.#minBytes = job.sizes[Direction.write].minBytes;
    this.#grainBytes = grainBytes;
    this.#sizeBytes = sizeBytes;
    if (job.zoneResetFrequency > 0) this.#filling = region.disk.fillingOf(region.zones);
  }

  rewind(): void {
    this.#index = this.#swept = 0;
    this.#hasWritten = false;
  }

  /** Makes `io` the next of the resets with which a verifying job begins a pass, if one is left. */
  sweep(io: Io): boolean {
    const region = this.#region;
    while (this.#verifies && this.#swept < region.zones.length) {
      const zone = region.zones[this.#swept++]!;
      if (!region.mayReset(zone)) continue;
      region.aim(io, Operation.resetZone, zone);
      return true;
    }
    return false;
  }

  place(io: Io): Placement {
    const region = this.#region;
    const zone = this.#choose(io.offset);
    if (typeof zone === "string") return zone;
    // Reads of the zone's old data may still be on their way, and must be judged as that.
    if (zone.isResetting) return "wait";
    // A rest that no write fits would keep the zone open for ever.
    if (zone.roomBytes > 0 && !this.#fitsWrite(zone)) {
      this.#leave(zone);
      return region.aim(io, Operation.finishZone, zone);
    }
    this.#isResetDue ??= this.#countWrite();
    if (this.#isResetDue && region.held.has(zone) && !region.isHeldByOthers(zone))
      return "readBack";
    if (zone.roomBytes === 0 || (this.#isResetDue && region.mayReset(zone))) {
      this.#isResetDue = false;
      return region.aim(io, Operation.resetZone, zone);
    }
    this.#isResetDue = undefined;
    this.#hasWritten = true;
    io.operation = Operation.write;
    io.offset = zone.startBytes + zone.writtenBytes;
    io.length = Math.min(io.length, zone.roomBytes - (zone.roomBytes % this.#minBytes));
    if (io.length === zone.roomBytes) this.#leave(zone);
    return "placed";
  }

  #choose(offset: number): TrackedZone | Placement {
    const region = this.#region;
    const { disk, zones } = region;
    const index = this.#isRandom ? region.indexAt(offset) : this.#nextInSequence();
    if (index === zones.length) return "none";
    if (zones[index]!.isInDoubt) return "wait";

    const mayOwnMore = region.openCount < (this.#job.jobMaxOpenZones || Infinity);
    const mayOpen = mayOwnMore && disk.hasRoomToOpen((zone) => region.has(zone) && zone.isWritable);
    const suits = (zone: TrackedZone): boolean => {
      if (zone.isInDoubt || !this.#isOfUse(zone)) return false;
      if (!disk.open.has(zone)) return mayOpen && disk.mayActivate(zone);
      return mayOwnMore || disk.open.get(zone) !== undefined;
    };
    if (suits(zones[index]!)) return zones[index]!;
    const open = mayOpen ? [] : [...disk.open.keys()].filter((z) => region.has(z) && suits(z));
    const other = mayOpen
      ? region.nearest(index, suits)
      : open[Math.floor(((offset - zones[0]!.startBytes) / this.#sizeBytes) * open.length)];
    if (other) return other;
    if (!zones.some((zone) => this.#isOfUse(zone))) return "none";
    return disk.mayFreeZoneFor(region) ? "wait" : "stuck";
  }

  /** A pass begins with the first zone that is of use when its first write comes. */
  #nextInSequence(): number {
    const { zones } = this.#region;
    if (!this.#hasWritten) this.#index = 0;
    while (this.#index < zones.length && !this.#isOfUse(zones[this.#index]!)) this.#index++;
    return this.#index;
  }

  /** Whether it has room, or may be reset to make some. */
  #isOfUse(zone: TrackedZone): boolean {
    if (!zone.isWritable || zone.capacityBytes < this.#minBytes) return false;
    return zone.roomBytes > 0 || (!this.#verifies && !zone.isChanging && zone.holders === 0);
  }

  #fitsWrite({ roomBytes, writtenBytes }: TrackedZone): boolean {
    return roomBytes >= this.#minBytes && writtenBytes % this.#grainBytes === 0;
  }

  /** The zone is about to be full. */
  #leave(zone: TrackedZone): void {
    if (zone === this.#region.zones[this.#index]) this.#index++;
  }

  /** Returns whether this write is one at which a zone is reset, as garbage collection would. */
  #countWrite(): boolean {
    const filling = this.#filling;
    const { zoneResetThreshold, zoneResetFrequency } = this.#job;
    if (!filling || filling.writtenBytes < zoneResetThreshold * this.#sizeBytes) return false;
    filling.writes = (filling.writes + 1) % Math.floor(1 / zoneResetFrequency);
    return filling.writes === 0;
  }
}
