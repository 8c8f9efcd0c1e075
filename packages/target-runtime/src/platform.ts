/** What a world supplies to a target. `live` has sockets and files, and `simulator` a model of them. */

import type { Cryptography, Secret } from "@nvmeof/authentication";
import type { Endpoint, NamespaceSpec, SecretReader, StoreKind } from "@nvmeof/config";
import type { Capacity, PagePool } from "@nvmeof/controller";
import type {
  FabricsPort,
  LbaFormat,
  PortDescription,
  ReservationKeeper,
  Store,
} from "@nvmeof/nvme";
import type { Clock, Log, Task } from "@nvmeof/wire";

export interface ListenRequest {
  /** As it was asked for, so perhaps with port 0. */
  readonly endpoint: Endpoint;
  /** To be called once, when the address is bound. It makes the listener a port of the target. */
  readonly addPort: (description: PortDescription) => FabricsPort;
  /** Only for a listener with TLS. */
  readonly tls?: {
    readonly isOptional: boolean;
    readonly keyOf: (hostnqn: string) => Secret | undefined;
  };
}

export interface BoundListener {
  /** With the ports that were bound. */
  readonly endpoint: Endpoint;
  /** Stops accepting, and ends the connections that came through it. */
  close(): Task<void>;
}

/** The bytes behind one namespace, and the identity that goes with them. */
export interface OpenStore {
  readonly store: Store;
  readonly uuid: string;
  readonly blockBytes: number;
  /** Those that a host may format it with. A store that cannot shrink has only its own, and no list. */
  readonly lbaFormats?: readonly LbaFormat[];
  readonly reservationKeeper?: ReservationKeeper;
  /** For an image: where it is, from any folder. */
  readonly path?: string;
  /** Called before any host can write. Until then, `close` must undo all that opening did. */
  commit?(): void;
  /** Called while no command is at the store, with a size in whole extended blocks. */
  resize(sizeBytes: number): Task<void>;
  /** Called once no host can reach the store. It fails if a write may not have been kept. */
  close(): Task<void>;
}

/** Opens one kind of store, for a namespace of the subsystem `subnqn`. */
export type StoreProvider = (spec: NamespaceSpec, subnqn: string) => Task<OpenStore>;

export interface TargetPlatform {
  readonly clock: Clock;
  /** For waits that must be true to microseconds, where those of `clock` are not. */
  readonly punctualClock?: Clock;
  /** When the command that is being read came, where that may have been a while ago. */
  readonly inputNs?: () => number;
  /** When `clock` stood at zero, in microseconds since 1970. */
  readonly clockStartUs?: number;
  readonly log: Log;
  /** Up to eight characters, for Identify Controller. */
  readonly firmwareRevision: string;
  /** Bounds what peers may hold of the machine. With none, the target takes all that come. */
  readonly capacity?: Capacity;
  /** The memory that volatile caches share with memory stores. With none, only their sizes bound them. */
  readonly pool?: PagePool;
  readonly readSecret: SecretReader;
  /** A platform that reads no secret needs none. */
  readonly cryptography?: Cryptography;
  /** A platform leaves out the kinds of store that it cannot have. */
  readonly stores: Readonly<Partial<Record<StoreKind, StoreProvider>>>;
  listen(request: ListenRequest): Task<BoundListener>;
}
