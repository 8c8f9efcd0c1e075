import { NvmeofError, type Task, until } from "@nvmeof/wire";
import type { BlockDevice, IoCallback, ZoneFacts } from "../block-device.js";
import { TrackedZone, type ZoneChange } from "./tracked-zone.js";
import type { ZonePlan } from "./zone-plan.js";

/** A clone, as one that has zones open. */
export interface Opener {
  openCount: number;
}

/** What `zone_reset_threshold` and `zone_reset_frequency` go by, for the clones of one region. */
export interface Filling {
  readonly startBytes: number;
  readonly endBytes: number;
  writtenBytes: number;
  /** Writes since the last reset that were made above the threshold. */
  writes: number;
}

/** One disk's zones, as all the clones of a run know them. Nobody else is taken to change them. */
export class DiskZones {
  readonly zones: readonly TrackedZone[];
  /**
   * The zones that count against the limit on open ones, from the first write that is submitted
   * until they are full or empty. Each has the clone that opened it, while that is running.
   */
  readonly open = new Map<TrackedZone, Opener | undefined>();
  /** How many of the clones that write to it are running. */
  writers = 0;
  readonly #maxOpen: number;
  readonly #maxActive: number;
  /** Somebody opened these explicitly, so the controller will not close them to make room. */
  readonly #pinned = new Set<TrackedZone>();
  readonly #fillings: Filling[] = [];
  readonly #sleepers = new Set<() => void>();
  #activeCount = 0;
  #changes = 0;

  /** Asks a zoned disk for its zones. As in fio, those of a plain disk start each run empty. */
  static *survey(plan: ZonePlan, device: BlockDevice): Task<DiskZones> {
    const { count, zoneBytes, capacityBytes } = plan;
    if (capacityBytes !== undefined) {
      const empty = { capacityBytes, writtenBytes: 0, isWritable: true, use: "none" } as const;
      const zones = Array.from({ length: count }, (_, i) => ({
        ...empty,
        startBytes: i * zoneBytes,
      }));
      return new DiskZones(plan, zones);
    }
    const zones = yield* until<ZoneFacts[]>((settle) =>
      device.zones!.report(0, count, (error, value) =>
        settle(error ? { error: unreported(plan, error) } : { value: value! }),
      ),
    );
    if (zones.length !== count || zones.some(({ startBytes }, i) => startBytes !== i * zoneBytes)) {
      throw new NvmeofError(
        "protocol",
        `the zones that namespace ${plan.disk} reports do not cover it`,
      );
    }
    return new DiskZones(plan, zones);
  }

  private constructor(plan: ZonePlan, facts: readonly ZoneFacts[]) {
    this.#maxOpen = plan.askedOpen || plan.maxOpen;
    this.#maxActive = plan.maxActive;
    this.zones = facts.map((each) => new TrackedZone(each, plan.capacityBytes !== undefined));
    for (const [index, { use }] of facts.entries()) {
      const zone = this.zones[index]!;
      this.#setActive(zone, use !== "none");
      if (use === "pinned") this.#pinned.add(zone);
      if (use === "pinned" || use === "open") this.open.set(zone, undefined);
    }
  }

  /** Whether a zone may yet fill, or be given up, without anything more from `opener`. */
  mayFreeZoneFor(opener: Opener): boolean {
    if (this.#changes > 0) return true;
    return [...this.open].some(([zone, each]) => zone.isWritable && each && each !== opener);
  }

  /**
   * Whether one more zone may be opened. Zones that nobody is writing, and that `isOfUse` turns
   * down, stop counting: the controller closes those by itself when it needs to.
   */
  hasRoomToOpen(isOfUse: (zone: TrackedZone) => boolean): boolean {
    for (const [zone, opener] of this.open) {
      if (this.open.size < this.#maxOpen) break;
      if (!opener && !this.#pinned.has(zone) && !isOfUse(zone)) this.open.delete(zone);
    }
    return this.open.size < this.#maxOpen;
  }

  mayActivate(zone: TrackedZone): boolean {
    return zone.isActive || this.#activeCount < this.#maxActive;
  }

  openFor(opener: Opener, zone: TrackedZone): void {
    if (this.open.get(zone)) return;
    this.open.set(zone, opener);
    opener.openCount++;
    this.#setActive(zone, true);
  }

  /** The clone has ended. Its zones stay open, for any other to go on with. */
  disown(opener: Opener): void {
    for (const [zone, each] of this.open) if (each === opener) this.open.set(zone, undefined);
  }

  fillingOf(zones: readonly TrackedZone[]): Filling {
    const [startBytes, endBytes] = [zones[0]!.startBytes, zones.at(-1)!.startBytes + 1];
    let filling = this.#fillings.find(
      (f) => f.startBytes === startBytes && f.endBytes === endBytes,
    );
    if (!filling) {
      const writtenBytes = zones.reduce((sum, zone) => sum + zone.writtenBytes, 0);
      this.#fillings.push((filling = { startBytes, endBytes, writtenBytes, writes: 0 }));
    }
    return filling;
  }

  /** Moves the zone's pointer at once, and sends the change in its turn. */
  change(zone: TrackedZone, device: BlockDevice, change: ZoneChange): void {
    this.#movePointer(zone, change.toBytes);
    this.#changes++;
    const done: IoCallback = (error) => {
      const end = (): void => {
        this.#changes--;
        if (!zone.isChanging && (zone.roomBytes === 0 || zone.writtenBytes === 0))
          this.#close(zone);
        // Those who have waited go first, or one clone could keep the open zones to itself. But a
        // write that has failed must be forgotten before another takes its place.
        if (!error) this.wakeSleepers();
        change.done(error);
        if (error) this.wakeSleepers();
      };
      if (zone.isInDoubt && !zone.isChanging) this.#findPointer(zone, device, end);
      else end();
    };
    zone.change({ ...change, done });
  }

  /** `wake` is called once, after the next change. */
  sleep(wake: () => void): void {
    this.#sleepers.add(wake);
  }

  wakeSleepers(): void {
    if (this.#sleepers.size === 0) return;
    const sleepers = [...this.#sleepers];
    this.#sleepers.clear();
    for (const wake of sleepers) wake();
  }

  #findPointer(zone: TrackedZone, device: BlockDevice, done: () => void): void {
    device.zones!.report(zone.startBytes, 1, (_, [reported] = []) => {
      const facts = reported ?? { writtenBytes: zone.readableBytes, isWritable: false };
      if (zone.isInDoubt) {
        zone.correct(facts);
        this.#movePointer(zone, facts.writtenBytes);
      }
      done();
    });
  }

  #movePointer(zone: TrackedZone, toBytes: number): void {
    for (const filling of this.#fillings) {
      if (zone.startBytes < filling.startBytes || zone.startBytes >= filling.endBytes) continue;
      filling.writtenBytes += toBytes - zone.writtenBytes;
    }
    zone.writtenBytes = toBytes;
  }

  #close(zone: TrackedZone): void {
    const opener = this.open.get(zone);
    if (opener) opener.openCount--;
    this.open.delete(zone);
    this.#pinned.delete(zone);
    this.#setActive(zone, false);
  }

  #setActive(zone: TrackedZone, isActive: boolean): void {
    this.#activeCount += Number(isActive) - Number(zone.isActive);
    zone.isActive = isActive;
  }
}

function unreported({ disk }: ZonePlan, error: Error): Error {
  if (!(error instanceof NvmeofError)) return error;
  const problem = `namespace ${disk} is zoned, but would not report its zones`;
  return new NvmeofError(error.code, `${problem}: ${error.message}`);
}
