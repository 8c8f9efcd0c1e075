import { COMMAND_BYTES, COMPLETION_BYTES, PAGE_BYTES } from "@nvmeof/nvme";
import { Fifo, mix32, NS_PER_S, type Random } from "@nvmeof/wire";
import type { DriveProfile } from "../profiles.js";
import type { Scenario } from "../scenario.js";
import { logNormal, type World } from "../world.js";
import { PcieLink } from "./pcie-link.js";
import { Pipe } from "./pipe.js";

/** A rate in MB/s, as the time that each byte takes. */
const nsPerByte = (megabytesPerSecond: number): number => 1000 / megabytesPerSecond;

/** A die or a channel, and the last page that it was asked for. */
class Unit extends Pipe {
  place = -1;
  page = -1;
  sensedNs = 0;
}

/**
 * The timing of an SSD. A read waits for the controller, for the unit that holds each of its
 * pages, and for the way out. A write ends in a buffer, which the same units drain.
 */
export class Drive {
  readonly #world: World;
  readonly #profile: DriveProfile;
  readonly #random: Random;
  readonly #link: PcieLink;
  readonly #controller: Pipe;
  readonly #readBus: Pipe;
  readonly #units: Unit[];
  /** What one program takes out of the buffer, such that all units together make the rated rate. */
  readonly #programBytes: number;
  /** A small write wears as much as this many bytes, through garbage collection. */
  readonly #smallestWriteBytes: number;
  readonly #restingUnits = new Fifo<Unit>();
  readonly #waitingForRoom = new Fifo<{ bytes: number; done: () => void }>();
  #bufferedBytes = 0;
  #unprogrammedBytes = 0;

  constructor(world: World, profile: DriveProfile, slot: Scenario["ssd"]) {
    const { gauges } = world;
    this.#world = world;
    this.#profile = profile;
    this.#random = world.newRandom();
    this.#link = new PcieLink(slot, gauges, "ssd");
    this.#controller = gauges.add("ssd", new Pipe());
    this.#readBus = gauges.add("ssd", new Pipe());
    const units = (this.#units = Array.from({ length: profile.units }, () => new Unit()));
    gauges.add("ssd", {
      get busyNs() {
        return units.reduce((sum, unit) => sum + unit.busyNs, 0) / units.length;
      },
    });
    for (const unit of units) this.#restingUnits.push(unit);
    this.#programBytes = profile.programNs / nsPerByte(profile.writeMBps) / profile.units;
    this.#smallestWriteBytes = Math.max((profile.writeMBps * 1e6) / profile.writeIops, PAGE_BYTES);
  }

  /** `place` tells apart the namespaces that share this drive. */
  read(place: number, offset: number, length: number, done: () => void): void {
    const { pageBytes, readMBps } = this.#profile;
    const world = this.#world;
    const startNs = this.#accept(0);
    let sensedNs = 0;
    for (let page = Math.floor(offset / pageBytes); page * pageBytes < offset + length; page++) {
      sensedNs = Math.max(sensedNs, this.#sense(place, page, startNs));
    }
    world.at(sensedNs, () => {
      // The data streams through the drive's own bus and the link together.
      const nowNs = world.nowNs();
      const outNs = this.#readBus.book(nowNs, length * nsPerByte(readMBps));
      world.at(Math.max(outNs, this.#link.deliver(nowNs, length + COMPLETION_BYTES)), done);
    });
  }

  write(length: number, done: () => void): void {
    this.#world.at(this.#accept(length), () => {
      this.#waitingForRoom.push({ bytes: Math.max(length, this.#smallestWriteBytes), done });
      this.#fillBuffer();
    });
  }

  /** A command that moves no data. The buffer survives a loss of power, so Flush is one. */
  note(done: () => void): void {
    this.#world.at(this.#accept(0), () => this.#acknowledge(done));
  }

  /** Fetches a command with its data. Returns when the controller has dealt with it. */
  #accept(dataBytes: number): number {
    const nowNs = this.#world.nowNs();
    const commandNs = NS_PER_S / this.#profile.readIops;
    const turnNs = this.#controller.book(nowNs, commandNs) - commandNs;
    return Math.max(turnNs, this.#link.fetch(nowNs, COMMAND_BYTES + dataBytes));
  }

  #acknowledge(done: () => void): void {
    const { writeNs, spread } = this.#profile;
    const postedNs = this.#link.deliver(this.#world.nowNs(), COMPLETION_BYTES);
    this.#world.at(postedNs + writeNs * logNormal(this.#random, spread), done);
  }

  /** Returns when the page has been read. One that is being read already is not read twice. */
  #sense(place: number, page: number, startNs: number): number {
    const { readNs, spread } = this.#profile;
    const unit = this.#unitOf(place, page);
    if (unit.place !== place || unit.page !== page || unit.sensedNs <= startNs) {
      unit.place = place;
      unit.page = page;
      unit.sensedNs = unit.book(startNs, readNs * logNormal(this.#random, spread));
    }
    return unit.sensedNs;
  }

  /** Neighbouring pages lie on neighbouring units, from a start that differs for each stripe. */
  #unitOf(place: number, page: number): Unit {
    const count = this.#units.length;
    const start = mix32(mix32(place) + Math.floor(page / count)) >>> 0;
    return this.#units[(start + page) % count]!;
  }

  #fillBuffer(): void {
    const { bufferBytes, programNs, spread } = this.#profile;
    const world = this.#world;
    // The last write let in may spill over, so that even the largest gets its turn.
    while (this.#waitingForRoom.length > 0 && this.#bufferedBytes < bufferBytes) {
      const { bytes, done } = this.#waitingForRoom.shift()!;
      this.#bufferedBytes += bytes;
      this.#unprogrammedBytes += bytes;
      this.#acknowledge(done);
    }
    // A unit takes one program at a time, so a read never waits behind more than one.
    while (this.#unprogrammedBytes >= this.#programBytes && this.#restingUnits.length > 0) {
      const unit = this.#restingUnits.shift()!;
      this.#unprogrammedBytes -= this.#programBytes;
      world.at(unit.book(world.nowNs(), programNs * logNormal(this.#random, spread)), () => {
        this.#bufferedBytes -= this.#programBytes;
        this.#restingUnits.push(unit);
        this.#fillBuffer();
      });
    }
  }
}
