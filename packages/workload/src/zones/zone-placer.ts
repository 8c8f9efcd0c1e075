import type { BlockDevice } from "../block-device.js";
import { type Io, isDirection, Operation } from "../engine/io.js";
import type { Slot } from "../engine/slot.js";
import { Direction, issues, type Job, RW_MODES } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import type { DiskZones } from "./disk-zones.js";
import { ZoneReader } from "./zone-reader.js";
import { ZoneWriter } from "./zone-writer.js";
import { type Placement, ZonedRegion } from "./zoned-region.js";

/** What a placer needs of its clone. */
interface PlacedClone {
  /** Something has changed that it was waiting for. */
  readonly wake: () => void;
  readonly fail: (problem: string) => void;
}

interface Part {
  readonly region: ZonedRegion;
  readonly reader: ZoneReader;
  readonly writer: ZoneWriter | undefined;
}

/** `zonemode=zbd` for one clone: moves each I/O that it draws to where the zones allow, and sends it. */
export class ZonePlacer {
  /** Whether a zone is due to be reset whose data must first be read back. */
  needsReadBack = false;
  /** Whether the present pass has found anything to read, write or trim. */
  hasPlaced = false;
  readonly #job: Job;
  readonly #runner: PlacedClone;
  /** By device. */
  readonly #parts: readonly Part[];
  readonly #isRandom: boolean;
  readonly #writes: boolean;
  #hasEverPlaced = false;
  #hasStarted = false;
  /** Its resets and finishes that have not ended. As in fio, I/O waits for them, outside its latency. */
  #chores = 0;

  constructor(
    clone: Clone,
    devices: readonly BlockDevice[],
    disks: ReadonlyMap<number, DiskZones>,
    runner: PlacedClone,
  ) {
    const { job } = clone;
    this.#job = job;
    this.#runner = runner;
    this.#writes = issues(job, Direction.write);
    // `verify_only` must check all that is there, so it leaves nothing to chance.
    this.#isRandom = RW_MODES[job.rw].random && !job.verifyOnly;
    this.#parts = clone.zonePlans!.map(({ disk, zoneBytes }, device) => {
      const region = new ZonedRegion(clone, zoneBytes, disks.get(disk)!, devices[device]!);
      const writer = this.#writes ? new ZoneWriter(region, clone) : undefined;
      const tailBytes = job.verifyOnly ? clone.grainBytes : undefined;
      return { region, reader: new ZoneReader(region, this.#isRandom, tailBytes), writer };
    });
  }

  start(): void {
    this.#hasStarted = true;
    for (const { region } of this.#parts) region.disk.writers += Number(this.#writes);
  }

  end(): void {
    for (const { region } of this.#parts) {
      region.disk.writers -= Number(this.#writes && this.#hasStarted);
      region.disk.disown(region);
      region.disk.wakeSleepers();
    }
  }

  beginPass(): void {
    this.hasPlaced = false;
    this.#rewind();
  }

  /** All that it wrote has been read back, so the zones may be reset. */
  forgetWrites(): void {
    this.needsReadBack = false;
    for (const { region } of this.#parts) region.release();
  }

  /** Fills in `io` for one that was drawn, on that device or else on another. */
  place(io: Io, drawn: Io): "placed" | "wait" | "none" {
    const parts = this.#parts;
    if (this.#sweep(io)) return "placed";
    if (this.#chores > 0) return "wait";
    const outcomes = new Set<Placement>();
    for (let tried = 0; tried < parts.length; tried++) {
      Object.assign(io, drawn, { device: (drawn.device + tried) % parts.length });
      const outcome = this.#placeIn(parts[io.device]!, io);
      if (outcome === "placed") {
        if (isDirection(io.operation)) this.hasPlaced = this.#hasEverPlaced = true;
        // The zone that is reset for a write is the one that the write then goes to.
        else Object.assign(drawn, { device: io.device, offset: io.offset });
        return outcome;
      }
      this.needsReadBack = outcome === "readBack";
      if (this.needsReadBack) return "wait";
      outcomes.add(outcome);
    }
    if (!this.hasPlaced && drawn.operation === Operation.write && !outcomes.has("wait")) {
      // Other clones may have filled the zones that this one had just reset.
      this.#rewind();
      if (this.#sweep(io)) return "placed";
    }
    return this.#judge(outcomes, drawn.operation);
  }

  submit(slot: Slot): void {
    const { region } = this.#parts[slot.device]!;
    if (isDirection(slot.operation)) {
      region.submit(slot, slot.done);
      return;
    }
    this.#chores++;
    region.submit(slot, (error) => {
      this.#chores--;
      slot.done(error);
    });
  }

  #sweep(io: Io): boolean {
    const device = this.#parts.findIndex(({ writer }) => writer?.sweep(io));
    if (device >= 0) io.device = device;
    return device >= 0;
  }

  #placeIn({ region, reader, writer }: Part, io: Io): Placement {
    const job = this.#job;
    if (io.operation === Operation.trim) return this.#placeTrim(region, io);
    if (io.operation === Operation.write && writer) return writer.place(io);
    if (job.readsBeyondPointer) {
      // Not every drive reads from one zone into the next.
      io.length = Math.min(io.length, region.bytesToEndOfZone(io.offset));
      return "placed";
    }
    const { minBytes } = job.sizes[io.operation as Direction];
    if (reader.place(io, minBytes)) return "placed";
    if (!writer) return "none";
    // In a mix it is the writes that end a pass, and the reads go round meanwhile.
    reader.rewind();
    return reader.place(io, minBytes) ? "placed" : "none";
  }

  /** A sequential job resets every zone, and a random one only those that hold data. */
  #placeTrim(region: ZonedRegion, io: Io): Placement {
    const index = region.indexAt(io.offset);
    const zone = this.#isRandom
      ? region.nearest(index, (each) => region.mayReset(each))
      : region.zones[index];
    if (!zone) return "none";
    return zone.holders > 0 || zone.isInDoubt ? "wait" : region.aim(io, Operation.trim, zone);
  }

  /** No device could take the I/O. */
  #judge(outcomes: ReadonlySet<Placement>, operation: Operation): "wait" | "none" {
    if (outcomes.has("wait")) return this.#sleep();
    if (operation === Operation.read && this.#writes) return "none";
    if (outcomes.has("stuck")) {
      this.#runner.fail(
        "it can open no zone, as zones that have failed or lie outside its region use up the limit on open or active ones; reset or finish some",
      );
    } else if (this.#mayComeToMore()) {
      this.#rewind();
      return this.#sleep();
    } else if (!this.#hasEverPlaced && this.#writes) {
      this.#runner.fail("no zone of its region is writable and has the capacity for one write");
    } else if (!this.#hasEverPlaced && this.#job.verify !== "off") {
      this.#runner.fail("no zone of its region holds data, so there is nothing to verify");
    }
    return "none";
  }

  /** Whether it should wait for other clones, where it would otherwise end its pass. */
  #mayComeToMore(): boolean {
    const endsOnlyBySize = this.#isRandom && !(this.#writes && this.#job.verify !== "off");
    if (this.hasPlaced && !endsOnlyBySize) return false;
    return this.#parts.some(({ region }) =>
      this.#writes
        ? region.zones.some((zone) => zone.isChanging || region.isHeldByOthers(zone))
        : region.disk.writers > 0,
    );
  }

  #sleep(): "wait" {
    for (const { region } of this.#parts) region.disk.sleep(this.#runner.wake);
    return "wait";
  }

  #rewind(): void {
    for (const { reader, writer } of this.#parts) {
      reader.rewind();
      writer?.rewind();
    }
  }
}
