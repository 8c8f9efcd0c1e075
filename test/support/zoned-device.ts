import { Lab } from "./lab.js";
import { FakeDevice, KIB } from "./workload.js";
import { addZoned } from "./zones.js";

const USES = { 2: "open", 3: "pinned", 4: "closed" };
const [FINISH, RESET] = [2, 4];

/** A zoned disk on a virtual clock, which fails whatever breaks the zones' rules as it completes. */
export class ZonedDevice extends FakeDevice {
  /** Each reset and finish, as text such as `reset 3`. */
  managed = [];
  /** The most zones that have been partly written at once. */
  mostActive = 0;
  /** Reads that found blocks past a write pointer. */
  blindReads = 0;
  /** May fail a write, before or after it has moved the write pointer. */
  spoil = () => undefined;

  constructor({ count = 8, zoneBytes = 64 * KIB, capacityBytes = zoneBytes, ...options } = {}) {
    super({ sizeBytes: count * zoneBytes, stores: true, latencyNs: "jitter", ...options });
    const { maxActive = Infinity, maxOpen = maxActive } = options;
    const table = addZoned(new Lab(), 2, {
      count,
      zoneBytes,
      capacityBytes,
      maxOpen,
      maxActive,
    }).zones;
    this.table = table;
    this.zoning = { zoneBytes, maxOpen, maxActive };
    const later = (work) => this.clock.after(1e4, work);
    const manage = (name, action) => (offset, done) =>
      later(() => {
        this.managed.push(`${name} ${offset / zoneBytes}`);
        table.recordAction(action, offset / zoneBytes);
        if (action === RESET) this.bytes.fill(0, offset, offset + zoneBytes);
        done();
      });
    const factsOf = (zone) => ({
      ...{ startBytes: zone * zoneBytes, capacityBytes, isWritable: true },
      ...{ writtenBytes: this.written[zone], use: USES[table.stateOf(zone)] ?? "none" },
    });
    this.zones = {
      reset: manage("reset", RESET),
      finish: manage("finish", FINISH),
      report: (offset, length, done) =>
        later(() =>
          done(
            undefined,
            Array.from({ length }, (_, i) => factsOf(offset / zoneBytes + i)),
          ),
        ),
    };
    this.tamper = (io) => this.#judge(io);
  }

  /** By zone, the bytes before its write pointer. */
  get written() {
    const { table } = this;
    return Array.from(
      { length: table.shape.count },
      (_, i) => (table.writePointerOf(i) - table.startOf(i)) * 512,
    );
  }

  #judge(io) {
    const { table } = this;
    const [slba, blocks] = [io.offset / 512, io.length / 512];
    if (io.kind === "read" && slba + blocks > table.writePointerOf(table.zoneAt(slba)))
      this.blindReads++;
    if (io.kind !== "write") return undefined;
    const status = table.checkWrite(slba, blocks);
    if (status !== 0) return new Error(`status 0x${status.toString(16)}`);
    const spoilt = this.spoil(io);
    if (spoilt !== "before") table.recordWrite(slba, blocks);
    const active = this.written.filter((_, zone) => USES[table.stateOf(zone)]).length;
    this.mostActive = Math.max(this.mostActive, active);
    return spoilt === "lost" ? "skip" : spoilt && new Error("spoilt");
  }
}
