import type { NamespaceSpec } from "@nvmeof/config";
import {
  fitsFormat,
  type Namespace,
  PagePool,
  storeBytesFor,
  VolatileCache,
} from "@nvmeof/controller";
import { blockFormatOf, type GivenFormat } from "@nvmeof/nvme";
import { assert, CleanUp, type Task, UsageError } from "@nvmeof/wire";
import type { OpenStore, TargetPlatform } from "./platform.js";

type StoragePlatform = Pick<TargetPlatform, "clock" | "stores" | "pool">;

/** The open stores of one target, no two of which have the same UUID. */
export class Storage {
  readonly #platform: StoragePlatform;
  readonly #byUuid = new Map<string, OpenStore>();
  readonly #uncommitted: OpenStore[] = [];

  constructor(platform: StoragePlatform) {
    this.#platform = platform;
  }

  /** If an image is removed before `commit`, it is left as it was found, or not left at all. */
  *open(spec: NamespaceSpec, subnqn: string): Task<Namespace> {
    const provider = this.#platform.stores[spec.store];
    if (!provider) throw new UsageError(`this target cannot have a ${spec.store} namespace`);
    // An image keeps the UUID that it is given, so a taken one is refused before it is opened.
    if (spec.uuid !== undefined && this.#byUuid.has(spec.uuid)) throw uuidTaken(spec.uuid);
    const bare = yield* provider(spec, subnqn);
    const opened = spec.cacheBytes ? withCache(bare, spec, this.#platform.pool) : bare;
    const { store, uuid, blockBytes, lbaFormats, reservationKeeper } = opened;
    if (this.#byUuid.has(uuid)) {
      yield* opened.close();
      throw uuidTaken(uuid);
    }
    this.#byUuid.set(uuid, opened);
    this.#uncommitted.push(opened);
    const { nsid, isScratch, metadataBytes, protection, isProtectionFirst } = spec;
    return {
      ...{ nsid, uuid, isScratch, store, reservationKeeper, isImage: spec.store === "file" },
      ...{ blockBytes, metadataBytes, protection, isProtectionFirst, lbaFormats },
      resizeStore: (storeBytes) => opened.resize(storeBytes),
      pool: this.#platform.pool,
    };
  }

  /** The start or the verb that opened stores has succeeded, so hosts may now write to them. */
  commit(): void {
    for (const opened of this.#uncommitted.splice(0)) opened.commit?.();
  }

  /** Memory loses what lies past its new end. An image only grows. */
  *resize(namespace: Pick<Namespace, "uuid"> & GivenFormat, sizeBytes: number): Task<void> {
    const { uuid, blockBytes } = namespace;
    const format = blockFormatOf(namespace);
    if (sizeBytes === 0 || sizeBytes % blockBytes !== 0) {
      throw new UsageError(
        `a size of ${sizeBytes} bytes is not one or more ${blockBytes}-byte blocks`,
      );
    }
    if (!fitsFormat(format, sizeBytes)) {
      throw new UsageError("with its metadata, a namespace may have at most 2^53 bytes");
    }
    yield* this.#find(uuid).resize(storeBytesFor(format, sizeBytes));
  }

  pathOf({ uuid }: Pick<Namespace, "uuid">): string | undefined {
    return this.#find(uuid).path;
  }

  /** For a namespace that no host can reach. Memory is given back; an image stays on the disk. */
  *remove({ uuid }: Pick<Namespace, "uuid">): Task<void> {
    const opened = this.#find(uuid);
    this.#byUuid.delete(uuid);
    yield* opened.close();
  }

  /** Removes every store, and then fails if an image could not be flushed. */
  *close(): Task<void> {
    const cleanUp = new CleanUp(this.#platform.clock);
    for (const uuid of this.#byUuid.keys()) cleanUp.add(() => this.remove({ uuid }));
    yield* cleanUp.run();
  }

  #find(uuid: string): OpenStore {
    const opened = this.#byUuid.get(uuid);
    assert(opened, "the namespace is one of this target's");
    return opened;
  }
}

function withCache(bare: OpenStore, spec: NamespaceSpec, pool = new PagePool(Infinity)): OpenStore {
  const blockBytes = bare.blockBytes + (spec.metadataBytes ?? 0);
  const cache = new VolatileCache(bare.store, { sizeBytes: spec.cacheBytes!, blockBytes, pool });
  return {
    ...bare,
    store: cache,
    *resize(bytes) {
      yield* bare.resize(bytes);
      cache.resized();
    },
    close() {
      cache.forgetOldData();
      return bare.close();
    },
  };
}

function uuidTaken(uuid: string): Error {
  const message = `two namespaces have the UUID ${uuid}; give a copy its own uuid`;
  return new UsageError(message, "already-exists");
}
