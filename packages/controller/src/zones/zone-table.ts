import { isActiveZone, isOpenZone, Status, ZoneAction, ZoneState } from "@nvmeof/nvme";

/** The most zones in a namespace. A report, and an action on all zones, looks at each of them. */
export const MAX_ZONES = 131_072;

/** A namespace's zones, in blocks. A limit is `Infinity` where there is none. */
export interface ZoneShape {
  readonly count: number;
  readonly zoneBlocks: number;
  readonly capacityBlocks: number;
  readonly maxOpen: number;
  readonly maxActive: number;
}

const { empty, implicitlyOpen, explicitlyOpen, closed, full } = ZoneState;

interface Transition {
  readonly to: number;
  /** The states that it may leave. A zone that is in `to` already stays there, and that succeeds. */
  readonly from: readonly number[];
  /** The states that Select All picks. */
  readonly selects: readonly number[];
}

const OPEN = [implicitlyOpen, explicitlyOpen];
const ACTIVE = [...OPEN, closed];

const TRANSITIONS: Readonly<Record<ZoneAction, Transition>> = {
  [ZoneAction.close]: { to: closed, from: OPEN, selects: OPEN },
  [ZoneAction.finish]: { to: full, from: [empty, ...ACTIVE], selects: ACTIVE },
  [ZoneAction.open]: {
    to: explicitlyOpen,
    from: [empty, implicitlyOpen, closed],
    selects: [closed],
  },
  [ZoneAction.reset]: { to: empty, from: [...ACTIVE, full], selects: [...ACTIVE, full] },
  // Only a zone that has worn out and become read only can go offline, and memory does not wear.
  [ZoneAction.offline]: { to: ZoneState.offline, from: [], selects: [] },
};

/**
 * The standard's "Zone State Machine" and "Zone Resources", for all the zones of one namespace. It
 * holds no data. A change has two steps, a check and a record, so that nothing here has moved if the
 * store fails between them. The caller lets no other change come between the two.
 */
export class ZoneTable {
  readonly shape: ZoneShape;
  readonly #states: Uint8Array;
  /** For each zone, the blocks before its write pointer. */
  readonly #written: Float64Array;
  /** In the order in which they were opened, which is the order in which they are closed. */
  readonly #implicitlyOpen = new Set<number>();
  #openCount = 0;
  #activeCount = 0;

  constructor(shape: ZoneShape) {
    this.shape = shape;
    this.#states = new Uint8Array(shape.count).fill(empty);
    this.#written = new Float64Array(shape.count);
  }

  zoneAt(lba: number): number {
    return Math.floor(lba / this.shape.zoneBlocks);
  }

  /** Whether this is the first block of a zone. */
  hasZoneAt(lba: number): boolean {
    return lba % this.shape.zoneBlocks === 0 && this.zoneAt(lba) < this.shape.count;
  }

  startOf(zone: number): number {
    return zone * this.shape.zoneBlocks;
  }

  stateOf(zone: number): number {
    return this.#states[zone]!;
  }

  /** That of a full zone is at the end of its capacity. */
  writePointerOf(zone: number): number {
    return this.startOf(zone) + this.#written[zone]!;
  }

  /** The status of a write to these blocks, of which the first is in the namespace. */
  checkWrite(slba: number, blocks: number): number {
    const zone = this.zoneAt(slba);
    if (this.stateOf(zone) === full) return Status.zoneIsFull;
    if (slba !== this.writePointerOf(zone)) return Status.zoneInvalidWrite;
    if (this.#written[zone]! + blocks > this.shape.capacityBlocks) return Status.zoneBoundaryError;
    return this.#checkOpening([zone]);
  }

  /** A write opens its zone, and the last that fits makes the zone full. */
  recordWrite(slba: number, blocks: number): void {
    const zone = this.zoneAt(slba);
    if (!isOpenZone(this.stateOf(zone))) this.#enter(zone, implicitlyOpen);
    this.#written[zone]! += blocks;
    if (this.#written[zone] === this.shape.capacityBlocks) this.#enter(zone, full);
  }

  /** The zones that an action with Select All is for. */
  selectedBy(action: ZoneAction): number[] {
    const { selects } = TRANSITIONS[action];
    const zones: number[] = [];
    this.#states.forEach((state, zone) => {
      if (selects.includes(state)) zones.push(zone);
    });
    return zones;
  }

  /** The status of an action, which is for all of these zones or for none. */
  checkAction(action: ZoneAction, zones: readonly number[]): number {
    const { from, to } = TRANSITIONS[action];
    const mayGo = (zone: number): boolean =>
      this.stateOf(zone) === to || from.includes(this.stateOf(zone));
    if (!zones.every(mayGo)) return Status.invalidZoneStateTransition;
    return action === ZoneAction.open ? this.#checkOpening(zones) : Status.success;
  }

  recordAction(action: ZoneAction, zone: number): void {
    this.#enter(zone, TRANSITIONS[action].to);
  }

  /** Implicitly open zones stand in nobody's way, since they can be closed. */
  #checkOpening(zones: readonly number[]): number {
    let active = this.#activeCount;
    let keptOpen = this.#openCount - this.#implicitlyOpen.size;
    for (const zone of zones) {
      if (this.stateOf(zone) === empty) active++;
      if (this.stateOf(zone) !== explicitlyOpen) keptOpen++;
    }
    if (active > this.shape.maxActive) return Status.tooManyActiveZones;
    return keptOpen > this.shape.maxOpen ? Status.tooManyOpenZones : Status.success;
  }

  #enter(zone: number, state: number): void {
    const before = this.stateOf(zone);
    const opens = Number(isOpenZone(state)) - Number(isOpenZone(before));
    if (this.#openCount + opens > this.shape.maxOpen) {
      const [oldest] = this.#implicitlyOpen;
      this.#enter(oldest!, closed);
    }
    this.#openCount += opens;
    this.#activeCount += Number(isActiveZone(state)) - Number(isActiveZone(before));
    if (state === implicitlyOpen) this.#implicitlyOpen.add(zone);
    else this.#implicitlyOpen.delete(zone);
    if (state === empty) this.#written[zone] = 0;
    if (state === full) this.#written[zone] = this.shape.capacityBlocks;
    this.#states[zone] = state;
  }
}
