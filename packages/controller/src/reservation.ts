import {
  type IoCommandFacts,
  ReservationNotice,
  ReservationType,
  type SavedReservation,
  Status,
} from "@nvmeof/nvme";
import { toHex } from "@nvmeof/wire";

/** Registrations outlive their hosts' controllers, so they need a bound of their own. */
const MAX_REGISTRANTS = 1024;

/** A host, as reservations know it. Controllers with the same name act as one. */
export interface HostIdentity {
  readonly name: string;
  readonly hostid: Uint8Array;
}

export interface Registrant extends HostIdentity {
  key: bigint;
}

/** Tells the controllers of `hosts` of a `ReservationNotice`. */
export type Notify = (notice: number, hosts: readonly Registrant[]) => void;

/** One namespace's registrants and its reservation. Each change returns a status. */
export class Reservation {
  type: number = ReservationType.none;
  /** It counts changes of registration, and Reservation Report shows it to hosts. */
  generation = 0;
  /** The Persist Through Power Loss state (PTPLS). */
  persists = false;
  readonly #registrants = new Map<string, Registrant>();
  /** Who acquired it. Under the "all registrants" types, that makes no difference. */
  #acquirer: Registrant | undefined;

  get registrants(): Registrant[] {
    return [...this.#registrants.values()];
  }

  snapshot(): SavedReservation {
    const registrants = this.registrants.map((each) => ({
      name: each.name,
      hostid: toHex(each.hostid),
      key: `0x${each.key.toString(16)}`,
      ...(each === this.#acquirer && { hasAcquired: true }),
    }));
    return { type: this.type, generation: this.generation, registrants };
  }

  restore({ type, generation, registrants }: SavedReservation, persists: boolean): void {
    this.#registrants.clear();
    this.#grant(undefined, type);
    for (const { name, hostid, key, hasAcquired } of registrants) {
      const registrant = { name, hostid: Buffer.from(hostid, "hex"), key: BigInt(key) };
      this.#registrants.set(name, registrant);
      if (hasAcquired) this.#acquirer = registrant;
    }
    this.generation = generation >>> 0;
    this.persists = persists;
  }

  /** The host's registration, if it has one with this key. With no key, any will do. */
  find({ name }: HostIdentity, key?: bigint): Registrant | undefined {
    const registrant = this.#registrants.get(name);
    return key === undefined || registrant?.key === key ? registrant : undefined;
  }

  isHeldBy(registrant: Registrant): boolean {
    return this.#isHeldByAll || registrant === this.#acquirer;
  }

  /** Whether the host may send a command of this group. */
  permits(host: HostIdentity, group: IoCommandFacts["reservationGroup"]): boolean {
    if (this.type === ReservationType.none || group === "none") return true;
    // The Write Exclusive types, which are the odd ones, let any host read.
    if (group === "read" && this.type % 2 === 1) return true;
    const registrant = this.find(host);
    return !!registrant && (this.#admitsRegistrants || registrant === this.#acquirer);
  }

  register(host: HostIdentity, key: bigint): number {
    const existing = this.find(host);
    if (existing && existing.key !== key) return Status.reservationConflict;
    if (!existing) {
      if (this.#registrants.size === MAX_REGISTRANTS) return Status.internalError;
      this.#registrants.set(host.name, { ...host, key });
    }
    return this.#changed();
  }

  replaceKey(registrant: Registrant, key: bigint): number {
    registrant.key = key;
    return this.#changed();
  }

  unregister(registrant: Registrant, notify: Notify): number {
    const wasLastHolder = this.#isHeldByAll
      ? this.#registrants.size === 1
      : registrant === this.#acquirer;
    if (wasLastHolder) this.#release(registrant, notify);
    this.#registrants.delete(registrant.name);
    return this.#changed();
  }

  acquire(registrant: Registrant, type: number): number {
    if (this.type === ReservationType.none) this.#grant(registrant, type);
    const hasIt = this.type === type && this.isHeldBy(registrant);
    return hasIt ? Status.success : Status.reservationConflict;
  }

  /** Unregisters the others whose key is `key`, and takes the reservation if it was theirs. */
  preempt(registrant: Registrant, type: number, key: bigint, notify: Notify): number {
    const takesOver = this.#isHeldByAll ? key === 0n : key === this.#acquirer?.key;
    if (!takesOver) {
      if (key === 0n && this.type !== ReservationType.none) return Status.invalidField;
      if (!this.registrants.some((each) => each.key === key)) return Status.reservationConflict;
    }
    const takesAll = takesOver && this.#isHeldByAll;
    const victims = this.#others(registrant).filter((each) => takesAll || each.key === key);
    for (const { name } of victims) this.#registrants.delete(name);
    notify(ReservationNotice.registrationPreempted, victims);
    if (takesOver) {
      const remaining = this.#others(registrant);
      if (type !== this.type) notify(ReservationNotice.reservationReleased, remaining);
      this.#grant(registrant, type);
    }
    return this.#changed();
  }

  release(registrant: Registrant, type: number, notify: Notify): number {
    // It is no error to release what one does not hold.
    if (!this.isHeldBy(registrant)) return Status.success;
    if (type !== this.type) return Status.invalidField;
    this.#release(registrant, notify);
    return Status.success;
  }

  clear(registrant: Registrant, notify: Notify): number {
    notify(ReservationNotice.reservationPreempted, this.#others(registrant));
    this.#registrants.clear();
    this.#grant(undefined, ReservationType.none);
    return this.#changed();
  }

  get #admitsRegistrants(): boolean {
    return this.type >= ReservationType.writeExclusiveRegistrantsOnly;
  }

  get #isHeldByAll(): boolean {
    return this.type >= ReservationType.writeExclusiveAllRegistrants;
  }

  #release(holder: Registrant, notify: Notify): void {
    if (this.#admitsRegistrants)
      notify(ReservationNotice.reservationReleased, this.#others(holder));
    this.#grant(undefined, ReservationType.none);
  }

  #grant(acquirer: Registrant | undefined, type: number): void {
    this.#acquirer = acquirer;
    this.type = type;
  }

  #others(registrant: Registrant): Registrant[] {
    return this.registrants.filter((each) => each !== registrant);
  }

  #changed(): number {
    this.generation = (this.generation + 1) >>> 0;
    return Status.success;
  }
}
