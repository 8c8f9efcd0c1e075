import type { AttachedNamespace, Subsystem } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import { checkNamespace, freeNsids, type NamespaceSpec } from "./namespace-spec.js";
import type { NamespaceOptions } from "./options.js";
import type { NamespaceStatus } from "./status.js";
import type { Storage } from "./storage.js";

/** Joins a running target's namespaces to their stores, and parts them again. */
export class Namespaces {
  readonly #storage: Storage;
  readonly #nguids = new Set<string>();
  readonly #specs = new WeakMap<AttachedNamespace, NamespaceSpec>();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  find(subsystem: Subsystem, nsid: number): AttachedNamespace {
    const namespace = subsystem.namespaces.get(nsid);
    if (!namespace) throw new UsageError(`${subsystem.nqn} has no namespace ${nsid}`, "not-found");
    return namespace;
  }

  /** For a subsystem that hosts may already know. With no NSID it takes the lowest that is free. */
  add(subsystem: Subsystem, options: NamespaceOptions): Promise<AttachedNamespace> {
    const { nqn, namespaces, anaGroups, maxNamespaces, maxAnaGroups } = subsystem;
    const spec = checkNamespace(options, options.nsid ?? freeNsids(new Set(namespaces.keys()))());
    if (namespaces.has(spec.nsid))
      throw new UsageError(`${nqn} has a namespace ${spec.nsid}`, "already-exists");
    if (namespaces.size >= maxNamespaces) {
      throw new UsageError(`${nqn} has told its hosts of at most ${maxNamespaces} namespaces`);
    }
    if (anaGroups.size >= maxAnaGroups && !anaGroups.has(spec.anaGroup!)) {
      throw new UsageError(`${nqn} has told its hosts of at most ${maxAnaGroups} ANA groups`);
    }
    return this.open(subsystem, spec);
  }

  async open(subsystem: Subsystem, spec: NamespaceSpec): Promise<AttachedNamespace> {
    const opened = await this.#storage.open(spec);
    const { nguid = opened.uuid, anaGroup, readOnly } = spec;
    if (this.#nguids.has(nguid)) {
      await this.#storage.remove(opened);
      throw new UsageError(
        `two namespaces have the NGUID ${nguid}; give each its own`,
        "already-exists",
      );
    }
    const namespace = subsystem.addNamespace({ ...opened, nguid, anaGroup, readOnly });
    this.#nguids.add(nguid);
    this.#specs.set(namespace, spec);
    return namespace;
  }

  async resize(subsystem: Subsystem, namespace: AttachedNamespace, bytes: number): Promise<void> {
    await new Promise<void>((resolve) => namespace.gate.enterAlone(resolve));
    try {
      await this.#storage.resize(namespace, bytes);
    } finally {
      namespace.gate.leave();
    }
    subsystem.namespaceResized(namespace);
  }

  async remove(subsystem: Subsystem, namespace: AttachedNamespace): Promise<void> {
    await new Promise<void>((resolve) => subsystem.removeNamespace(namespace, resolve));
    this.#nguids.delete(namespace.nguid);
    await this.#storage.remove(namespace);
  }

  describe({ nqn }: Subsystem, namespace: AttachedNamespace): NamespaceStatus {
    const { nsid, blockCount, blockBytes, uuid, nguid, anaGroup, readOnly, isScratch } = namespace;
    const { file, isNull } = this.#specs.get(namespace)!;
    return {
      subsystem: nqn,
      nsid,
      sizeBytes: blockCount * blockBytes,
      blockSize: blockBytes,
      uuid,
      nguid: nguid.replaceAll("-", ""),
      anaGroup,
      readOnly,
      scratch: isScratch,
      ...(file === undefined ? { store: isNull ? "null" : "memory" } : { store: "file", file }),
    };
  }
}
