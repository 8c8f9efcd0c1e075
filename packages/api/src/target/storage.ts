import { randomUUID } from "node:crypto";
import { MemoryStore, type Namespace, NullStore, PagePool } from "@nvmeof/controller";
import { openImage, plainCause, usableMemoryBytes } from "@nvmeof/live";
import { type Log, NvmeofError, UsageError } from "@nvmeof/wire";
import type { CleanUp } from "../clean-up.js";
import {
  DEFAULT_BLOCK_BYTES,
  DEFAULT_NAMESPACE_BYTES,
  type NamespaceSpec,
} from "./namespace-spec.js";

/** Makes the namespaces of one target, which share a memory cap and never an identity. */
export class Storage {
  readonly #pool: PagePool;
  readonly #log: Log;
  readonly #uuids = new Set<string>();

  constructor(log: Log, memoryCapBytes = usableMemoryBytes() / 2) {
    this.#log = log;
    this.#pool = new PagePool(memoryCapBytes, () => {
      log.warn({ memoryCapBytes }, "the memory cap is reached: writes to new blocks fail");
    });
  }

  /** Without a file, there is nothing to wait for or to close. */
  create(spec: NamespaceSpec): Namespace {
    const { nsid, sizeBytes = DEFAULT_NAMESPACE_BYTES, blockBytes = DEFAULT_BLOCK_BYTES } = spec;
    const store = spec.isNull ? new NullStore(sizeBytes) : new MemoryStore(sizeBytes, this.#pool);
    return { nsid, blockBytes, uuid: this.#claim(spec.uuid ?? randomUUID()), store };
  }

  async open(spec: NamespaceSpec, cleanUp: CleanUp): Promise<Namespace> {
    const { nsid, file: path, sizeBytes, blockBytes: blockSize, uuid } = spec;
    if (path === undefined) return this.create(spec);
    const request = { path, sizeBytes, blockSize, uuid, defaultBlockSize: DEFAULT_BLOCK_BYTES };
    const image = await openImage(request, this.#log);
    cleanUp.add(() =>
      image.store.close().catch((error: unknown) => {
        throw new NvmeofError("flush-failed", `cannot flush ${path}: ${plainCause(error)}`);
      }),
    );
    return { nsid, blockBytes: image.blockSize, uuid: this.#claim(image.uuid), store: image.store };
  }

  #claim(uuid: string): string {
    if (this.#uuids.has(uuid)) {
      throw new UsageError(
        `two namespaces have the UUID ${uuid}; name an image once, and give a copy its own uuid`,
      );
    }
    this.#uuids.add(uuid);
    return uuid;
  }
}
