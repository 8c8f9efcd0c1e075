import { type Io, Operation } from "../engine/io.js";
import type { TrackedZone } from "./tracked-zone.js";
import type { ZonedRegion } from "./zoned-region.js";

/** Keeps reads to data that has been written, as a drive answers any other read without effort. */
export class ZoneReader {
  readonly #region: ZonedRegion;
  readonly #isRandom: boolean;
  /** For `verify_only`: the least that it can check, which may be less than its smallest I/O. */
  readonly #tailBytes: number | undefined;
  /** Where sequential reads have got to: a zone, and the bytes of it that they have read. */
  #index = 0;
  #position = 0;

  constructor(region: ZonedRegion, isRandom: boolean, tailBytes?: number) {
    this.#region = region;
    this.#isRandom = isRandom;
    this.#tailBytes = tailBytes;
  }

  rewind(): void {
    this.#index = this.#position = 0;
  }

  /** Moves the read to written data, and may shorten it. Returns false if there is none. */
  place(io: Io, minBytes: number): boolean {
    const zone = this.#isRandom ? this.#drawZone(io, minBytes) : this.#nextZone(minBytes);
    if (!zone) return false;
    const leftBytes = zone.readableBytes - this.#position;
    io.operation = Operation.read;
    io.length = Math.min(io.length, leftBytes - (leftBytes % this.#leastIn(zone, minBytes)));
    if (this.#isRandom) {
      const region = this.#region;
      const drawn = io.offset - region.zones[region.indexAt(io.offset)]!.startBytes;
      const places = Math.floor((leftBytes - io.length) / minBytes) + 1;
      io.offset = zone.startBytes + (Math.floor(drawn / minBytes) % places) * minBytes;
    } else {
      io.offset = zone.startBytes + this.#position;
      this.#position += io.length;
    }
    return true;
  }

  #drawZone({ offset }: Io, minBytes: number): TrackedZone | undefined {
    const region = this.#region;
    return region.nearest(region.indexAt(offset), (zone) => zone.readableBytes >= minBytes);
  }

  #nextZone(minBytes: number): TrackedZone | undefined {
    const { zones } = this.#region;
    for (; this.#index < zones.length; this.#index++, this.#position = 0) {
      const zone = zones[this.#index]!;
      if (zone.readableBytes - this.#position >= this.#leastIn(zone, minBytes)) break;
    }
    return zones[this.#index];
  }

  /** The rest of a full zone may be what a finish passed over, since no write would fit it. */
  #leastIn({ readableBytes, capacityBytes }: TrackedZone, minBytes: number): number {
    return readableBytes < capacityBytes ? (this.#tailBytes ?? minBytes) : minBytes;
  }
}
