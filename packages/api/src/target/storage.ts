import { randomUUID } from "node:crypto";
import { MemoryStore, type Namespace, NullStore, PagePool } from "@nvmeof/controller";
import {
  allocateHugePages,
  discardPages,
  type Image,
  openImage,
  usableMemoryBytes,
} from "@nvmeof/live";
import { assert, type Log, UsageError } from "@nvmeof/wire";
import { CleanUp } from "../clean-up.js";
import {
  DEFAULT_BLOCK_BYTES,
  DEFAULT_NAMESPACE_BYTES,
  type NamespaceSpec,
} from "./namespace-spec.js";

/** What holds a namespace's bytes. */
interface Backing {
  resize(sizeBytes: number): void | Promise<void>;
  close(): void | Promise<void>;
}

/** Makes the namespaces of one target, which share a memory cap and never an identity. */
export class Storage {
  readonly #pool: PagePool;
  readonly #log: Log;
  /** By UUID. */
  readonly #backings = new Map<string, Backing>();
  readonly #uncommitted: Image[] = [];

  constructor(log: Log, memoryCapBytes = usableMemoryBytes() / 2) {
    this.#log = log;
    this.#pool = new PagePool(memoryCapBytes, {
      onFull: () =>
        log.warn({ memoryCapBytes }, "the memory cap is reached: writes to new blocks fail"),
      allocateLarge: allocateHugePages,
      discard: discardPages,
    });
  }

  /** Without a file, there is nothing to wait for. */
  create(spec: NamespaceSpec): Namespace {
    const { nsid, sizeBytes = DEFAULT_NAMESPACE_BYTES, blockBytes = DEFAULT_BLOCK_BYTES } = spec;
    const { uuid = randomUUID(), isScratch } = spec;
    const store = spec.isNull ? new NullStore(sizeBytes) : new MemoryStore(sizeBytes, this.#pool);
    const resize = (newBytes: number): void => {
      const lostBytes = store.sizeBytes - newBytes;
      if (lostBytes > 0) store.deallocate(newBytes, lostBytes, () => undefined);
      store.sizeBytes = newBytes;
    };
    this.#checkUnused(uuid);
    this.#backings.set(uuid, { resize, close: () => resize(0) });
    return { nsid, blockBytes, uuid, isScratch, store };
  }

  /** If an image is removed before `commit`, it is left as it was found, or not left at all. */
  async open(spec: NamespaceSpec): Promise<Namespace> {
    const { nsid, file: path, sizeBytes, blockBytes: blockSize, uuid, readOnly, isScratch } = spec;
    if (path === undefined) return this.create(spec);
    // Before the image is opened, because it would keep this UUID.
    if (uuid !== undefined) this.#checkUnused(uuid);
    const request = { path, sizeBytes, blockSize, uuid, readOnly };
    const image = await openImage({ ...request, defaultBlockSize: DEFAULT_BLOCK_BYTES }, this.#log);
    try {
      this.#checkUnused(image.uuid);
    } catch (error) {
      await image.close();
      throw error;
    }
    this.#backings.set(image.uuid, image);
    this.#uncommitted.push(image);
    const { blockSize: blockBytes, store, reservationKeeper } = image;
    return { nsid, blockBytes, uuid: image.uuid, isScratch, store, reservationKeeper };
  }

  /** The start or the verb that opened images has succeeded, so hosts may now write to them. */
  commit(): void {
    for (const image of this.#uncommitted.splice(0)) image.commit();
  }

  /** Memory loses what lies past its new end. An image only grows. */
  async resize({ uuid, blockBytes }: Namespace, sizeBytes: number): Promise<void> {
    if (sizeBytes === 0 || sizeBytes % blockBytes !== 0) {
      throw new UsageError(
        `a size of ${sizeBytes} bytes is not one or more ${blockBytes}-byte blocks`,
      );
    }
    await this.#backingOf(uuid).resize(sizeBytes);
  }

  /** For a namespace that no host can reach. Memory is given back; an image stays on the disk. */
  async remove({ uuid }: Pick<Namespace, "uuid">): Promise<void> {
    const backing = this.#backingOf(uuid);
    this.#backings.delete(uuid);
    await backing.close();
  }

  /** Removes every namespace, and then rejects if an image could not be flushed. */
  close(): Promise<void> {
    const cleanUp = new CleanUp();
    for (const uuid of this.#backings.keys()) cleanUp.add(() => this.remove({ uuid }));
    return cleanUp.run();
  }

  #backingOf(uuid: string): Backing {
    const backing = this.#backings.get(uuid);
    assert(backing, "the namespace is one of this target's");
    return backing;
  }

  #checkUnused(uuid: string): void {
    if (!this.#backings.has(uuid)) return;
    throw new UsageError(
      `two namespaces have the UUID ${uuid}; give a copy its own uuid`,
      "already-exists",
    );
  }
}
