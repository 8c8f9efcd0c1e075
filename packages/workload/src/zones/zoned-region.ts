import type { BlockDevice, IoCallback } from "../block-device.js";
import { type Io, Operation } from "../engine/io.js";
import type { Slot } from "../engine/slot.js";
import type { Job } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import type { DiskZones, Opener } from "./disk-zones.js";
import type { TrackedZone, ZoneChange } from "./tracked-zone.js";

/**
 * What has become of an I/O that was to be fitted to the zones. One that is `placed` may have turned
 * into a reset or a finish, which must come first. `none` means that nothing is left for this pass,
 * and `stuck` that the limits on zones will never let it go.
 */
export type Placement = "placed" | "wait" | "readBack" | "none" | "stuck";

/** The zones of one clone's region, on one of its devices, and the way in which I/O reaches them. */
export class ZonedRegion implements Opener {
  readonly disk: DiskZones;
  readonly zones: readonly TrackedZone[];
  openCount = 0;
  /** The zones with data that this clone has yet to verify. Nobody resets those. */
  readonly held = new Set<TrackedZone>();
  readonly #job: Job;
  readonly #device: BlockDevice;
  readonly #startBytes: number;
  readonly #zoneBytes: number;

  constructor(
    { job, startBytes, sizeBytes }: Clone,
    zoneBytes: number,
    disk: DiskZones,
    device: BlockDevice,
  ) {
    this.disk = disk;
    this.zones = disk.zones.slice(startBytes / zoneBytes, (startBytes + sizeBytes) / zoneBytes);
    this.#job = job;
    this.#device = device;
    this.#startBytes = startBytes;
    this.#zoneBytes = zoneBytes;
  }

  /** The place in `zones` of the one that has this offset. */
  indexAt(offset: number): number {
    return Math.floor((offset - this.#startBytes) / this.#zoneBytes);
  }

  bytesToEndOfZone(offset: number): number {
    return this.#zoneBytes - (offset % this.#zoneBytes);
  }

  has(zone: TrackedZone): boolean {
    return this.zones[this.indexAt(zone.startBytes)] === zone;
  }

  isHeldByOthers(zone: TrackedZone): boolean {
    return zone.holders > Number(this.held.has(zone));
  }

  mayReset(zone: TrackedZone): boolean {
    return zone.writtenBytes > 0 && zone.holders === 0 && zone.isWritable && !zone.isInDoubt;
  }

  /** The zone that suits, and is nearest to the one at `index`. */
  nearest(index: number, suits: (zone: TrackedZone) => boolean): TrackedZone | undefined {
    const { zones } = this;
    for (
      let after = index, before = index - 1;
      after < zones.length || before >= 0;
      after++, before--
    ) {
      if (after < zones.length && suits(zones[after]!)) return zones[after];
      if (before >= 0 && suits(zones[before]!)) return zones[before];
    }
    return undefined;
  }

  /** Turns `io` into an operation on the whole of a zone. */
  aim(io: Io, operation: Operation, zone: TrackedZone): "placed" {
    io.operation = operation;
    io.offset = zone.startBytes;
    io.length = this.#zoneBytes;
    return "placed";
  }

  release(): void {
    if (this.held.size === 0) return;
    for (const zone of this.held) zone.holders--;
    this.held.clear();
    this.disk.wakeSleepers();
  }

  /** Sends anything but a flush. */
  submit({ operation, offset, length, data }: Slot, done: IoCallback): void {
    const device = this.#device;
    const job = this.#job;
    const zone = this.zones[this.indexAt(offset)]!;
    const change = (kind: ZoneChange["kind"], toBytes: number, start: ZoneChange["start"]): void =>
      this.disk.change(zone, device, { kind, toBytes, start, done });

    if (operation === Operation.read) {
      if (job.readsBeyondPointer) device.read(offset, data!, done, job.durableReads);
      else zone.read((ended) => device.read(offset, data!, ended, job.durableReads), done);
    } else if (operation === Operation.write) {
      this.disk.openFor(this, zone);
      if (job.verify !== "off" && !this.held.has(zone)) {
        this.held.add(zone);
        zone.holders++;
      }
      change("write", zone.writtenBytes + length, (ended) =>
        device.write(offset, data!, ended, job.durableWrites),
      );
    } else {
      const kind = operation === Operation.finishZone ? "finish" : "reset";
      change(kind, kind === "finish" ? zone.capacityBytes : 0, (ended) => {
        if (device.zones) device.zones[kind](offset, ended);
        else if (operation === Operation.trim) device.trim(offset, length, ended);
        else ended();
      });
    }
  }
}
