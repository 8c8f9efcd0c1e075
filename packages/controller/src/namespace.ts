import {
  ALL_NAMESPACES,
  type BlockFormat,
  blockFormatOf,
  extendedBytesOf,
  type GivenFormat,
  type LbaFormat,
  type ReservationKeeper,
  Status,
  type StatusCallback,
  type Store,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { IoCommandSet } from "./commands/command-set.js";
import { NVM_COMMAND_SET } from "./commands/nvm-command-set.js";
import { storeBytesFor } from "./formats.js";
import { type HostKey, type NamespaceHostSettings, NamespaceHosts } from "./namespace-hosts.js";
import { Reservation } from "./reservation.js";
import type { SanitizeOperation } from "./sanitize/operation.js";
import { StoreGate } from "./store-gate.js";
import { PagePool } from "./stores/page-pool.js";
import { UncorrectableBlocks } from "./stores/uncorrectable-blocks.js";
import { VolatileCache } from "./stores/volatile-cache.js";
import { Usage } from "./usage.js";
import type { ZoneTable } from "./zones/zone-table.js";
import { ZONED_COMMAND_SET } from "./zones/zoned-command-set.js";
import { emptyZones, type Zoning } from "./zones/zoning.js";

/** The highest namespace ID (NSID) that a subsystem may use, which Identify reports as NN. */
export const MAX_NSID = 65_535;

/** Whether an NSID could be a namespace's, or is the one that means them all. */
export const isValidNsid = (nsid: number): boolean =>
  (nsid >= 1 && nsid <= MAX_NSID) || nsid === ALL_NAMESPACES;

/**
 * The Maximum Number of Allowed Namespaces (MNAN), unless a subsystem starts with more. A host
 * sizes its buffer for the ANA log by it.
 */
export const MAX_NAMESPACES = 1024;

/** A namespace as it starts. A host may give it another format later. */
export interface Namespace extends GivenFormat {
  readonly nsid: number;
  readonly uuid: string;
  /** The Namespace Globally Unique Identifier, written as a UUID is. It is `uuid` unless given. */
  readonly nguid?: string;
  /** The ANA group, whose state on each listener this namespace shares. It is 1 unless given. */
  readonly anaGroup?: number;
  readonly readOnly?: boolean;
  /** Hosts are told that its data is expendable. */
  readonly isScratch?: boolean;
  /** Which hosts see it at first. All do unless this is given. */
  readonly hostSettings?: NamespaceHostSettings;
  /** The host that made it with Namespace Management, if one did. */
  readonly creator?: HostKey;
  /** Its data is in a file, which outlasts the target and which no host may delete. */
  readonly isImage?: boolean;
  /** Only for a zoned namespace, whose store is whole zones and starts empty. */
  readonly zoning?: Zoning;
  /** With none, its reservations end with the target. */
  readonly reservationKeeper?: ReservationKeeper;
  /** It holds extended blocks, end to end. At most 2^53 bytes, so that every offset is an exact number. */
  readonly store: Store;
  /** Those that a host may format it with, its own among them. Only its own, unless given. */
  readonly lbaFormats?: readonly LbaFormat[];
  /** Needed where those differ in their metadata, since a format keeps the size of the data. */
  readonly resizeStore?: (storeBytes: number) => Task<void>;
  /** Whose cap the marks of Write Uncorrectable count against. With none, they have no cap. */
  readonly pool?: PagePool;
}

/** A namespace in a subsystem, with the state that its hosts share. */
export class ServedNamespace implements Namespace {
  readonly nsid: number;
  readonly uuid: string;
  readonly nguid: string;
  readonly anaGroup: number;
  readonly readOnly: boolean;
  readonly isScratch: boolean;
  readonly hosts: NamespaceHosts;
  readonly creator: HostKey | undefined;
  readonly isImage: boolean;
  readonly reservationKeeper: ReservationKeeper | undefined;
  readonly store: Store;
  /** The same object as `store`, if that is one whose unflushed changes can be lost. */
  readonly cache: VolatileCache | undefined;
  readonly uncorrectable: UncorrectableBlocks;
  /** What each I/O opcode means for this namespace. */
  readonly commandSet: IoCommandSet;
  readonly zoning: Zoning | undefined;
  readonly gate = new StoreGate();
  readonly reservation = new Reservation();
  readonly usage = new Usage();
  /** By the Namespace Write Protection feature. Ask `Controller.isWriteProtected`, which knows of more. */
  isProtectedByHost = false;
  /** The sanitize operation that keeps all I/O from it, because it is running or has failed. */
  sanitize: SanitizeOperation | undefined;
  /** It has left its subsystem, so the commands that were still on their way to it must fail. */
  isRemoved = false;
  /** It changes only while Format NVM is alone at the gate. */
  format: BlockFormat;
  /** How many writes it had taken when it was last known to be blank. An image may come with data. */
  #writesWhenBlank: number | undefined;
  /** Which of its subsystem's changes of format gave it this one, or 0 if it has had no other. */
  formatChange = 0;
  readonly lbaFormats: readonly LbaFormat[];
  readonly resizeStore: Namespace["resizeStore"];
  /** The state of its zones, if it is zoned. `erase` replaces it. */
  zones: ZoneTable | undefined;

  constructor(namespace: Namespace) {
    this.nsid = namespace.nsid;
    this.format = blockFormatOf(namespace);
    this.lbaFormats = namespace.lbaFormats ?? [this.format];
    this.resizeStore = namespace.resizeStore;
    this.uuid = namespace.uuid;
    this.nguid = namespace.nguid ?? namespace.uuid;
    this.anaGroup = namespace.anaGroup ?? 1;
    this.readOnly = namespace.readOnly ?? false;
    this.isScratch = namespace.isScratch ?? false;
    this.hosts = new NamespaceHosts(namespace.hostSettings);
    this.creator = namespace.creator;
    this.isImage = namespace.isImage ?? false;
    this.#writesWhenBlank = this.isImage ? undefined : 0;
    this.store = namespace.store;
    this.cache = this.store instanceof VolatileCache ? this.store : undefined;
    this.uncorrectable = new UncorrectableBlocks(namespace.pool ?? new PagePool(Infinity));
    this.zoning = namespace.zoning;
    this.zones = this.zoning && emptyZones(this.zoning, this.blockCount, this.blockBytes);
    this.commandSet = this.zoning ? ZONED_COMMAND_SET : NVM_COMMAND_SET;
    this.reservationKeeper = namespace.reservationKeeper;
    if (this.reservationKeeper?.saved) this.reservation.restore(this.reservationKeeper.saved, true);
  }

  /** The bytes of data in a block. */
  get blockBytes(): number {
    return this.format.blockBytes;
  }

  /** A block with its metadata. An LBA times this is an offset in the store. */
  get extendedBytes(): number {
    return extendedBytesOf(this.format);
  }

  get blockCount(): number {
    return Math.floor(this.store.sizeBytes / this.extendedBytes);
  }

  /** Whether nothing has been written to it since it was made or sanitized. */
  get isBlank(): boolean {
    return this.usage.writeCommands === this.#writesWhenBlank;
  }

  sanitized(): void {
    this.sanitize = undefined;
    this.#writesWhenBlank = this.usage.writeCommands;
  }

  /** Of its data, without any metadata. */
  get sizeBytes(): number {
    return this.blockCount * this.blockBytes;
  }

  /** For a caller who is alone at the gate, and who must `erase` before it leaves. */
  *changeFormat(format: BlockFormat, formatChange: number): Task<void> {
    const storeBytes = storeBytesFor(format, this.sizeBytes);
    if (storeBytes !== this.store.sizeBytes) yield* this.resizeStore!(storeBytes);
    this.format = format;
    this.formatChange = formatChange;
    if (this.cache) this.cache.blockBytes = this.extendedBytes;
  }

  /** The blocks then read as zeroes, and take no room where the store can free it. */
  deallocate(slba: number, blocks: number, done: StatusCallback): void {
    const { store, extendedBytes } = this;
    store.deallocate(slba * extendedBytes, blocks * extendedBytes, (status) => {
      if (status === Status.success) this.uncorrectable.clear(slba, blocks);
      done(status);
    });
  }

  /**
   * For a caller who is alone at the gate. Every block becomes as if it had never been written, and
   * no loss of power brings one back. After a format, `format` is already the new one.
   */
  erase(done: StatusCallback): void {
    const { store, zoning } = this;
    this.uncorrectable.clear(0);
    this.zones = zoning && emptyZones(zoning, this.blockCount, this.blockBytes);
    store.deallocate(0, store.sizeBytes, (status) => {
      if (status === Status.success) store.flush(done);
      else done(status);
    });
  }

  /**
   * For a caller who is alone at the store. `change` returns a status. Where the reservation is to
   * persist, `done` waits until it would, and a change that cannot be kept is taken back.
   */
  changeReservation(change: () => number, done: StatusCallback): void {
    const { reservation, reservationKeeper: keeper } = this;
    const [before, persisted] = [keeper && reservation.snapshot(), reservation.persists];
    const status = change();
    if (!keeper || status !== Status.success || !(persisted || reservation.persists)) {
      done(status);
      return;
    }
    keeper.save(reservation.persists ? reservation.snapshot() : undefined, (outcome) => {
      if (outcome !== Status.success) reservation.restore(before!, persisted);
      done(outcome);
    });
  }

  /** An SLBA beyond 2^53 arrives rounded, but still far past the end, so the answer is exact. */
  contains(slba: number, blocks: number): boolean {
    return slba + blocks <= this.blockCount;
  }
}
