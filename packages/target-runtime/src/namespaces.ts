import { freeNsids, type NamespaceSpec, type NewNamespace } from "@nvmeof/config";
import type { ServedNamespace, Subsystem } from "@nvmeof/controller";
import { SanitizeState } from "@nvmeof/nvme";
import { afterBatch, type Clock, type Task, untilCalled, UsageError } from "@nvmeof/wire";
import type { NamespaceStatus } from "./status.js";
import type { Storage } from "./storage.js";

/** Joins a running target's namespaces to their stores, and parts them again. */
export class Namespaces {
  /** Those that hosts have made. */
  readonly created = new Set<ServedNamespace>();
  readonly #storage: Storage;
  readonly #clock: Clock;
  readonly #nguids = new Set<string>();
  readonly #specs = new WeakMap<ServedNamespace, NamespaceSpec>();

  constructor(storage: Storage, clock: Clock) {
    this.#clock = clock;
    this.#storage = storage;
  }

  find(subsystem: Subsystem, nsid: number): ServedNamespace {
    const namespace = subsystem.namespaces.get(nsid);
    if (!namespace) throw new UsageError(`${subsystem.nqn} has no namespace ${nsid}`, "not-found");
    return namespace;
  }

  /** For a subsystem that hosts may already know. With no NSID it takes the lowest that is free. */
  add(subsystem: Subsystem, added: NewNamespace): Task<ServedNamespace> {
    const { nqn, namespaces, anaGroups, maxNamespaces, maxAnaGroups } = subsystem;
    const spec = { ...added, nsid: added.nsid ?? freeNsids(new Set(namespaces.keys()))() };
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

  *open(subsystem: Subsystem, spec: NamespaceSpec): Task<ServedNamespace> {
    const opened = yield* this.#storage.open(spec, subsystem.nqn);
    const { nguid = opened.uuid, anaGroup, readOnly, hostSettings, creator, zoning } = spec;
    if (this.#nguids.has(nguid)) {
      yield* this.#storage.remove(opened);
      throw new UsageError(
        `two namespaces have the NGUID ${nguid}; give each its own`,
        "already-exists",
      );
    }
    const namespace = subsystem.addNamespace({
      ...opened,
      nguid,
      anaGroup,
      readOnly,
      hostSettings,
      creator,
      zoning,
    });
    namespace.isProtectedByHost = spec.isProtectedByHost ?? false;
    this.#nguids.add(nguid);
    if (creator !== undefined) this.created.add(namespace);
    this.#specs.set(namespace, spec);
    return namespace;
  }

  *resize(subsystem: Subsystem, namespace: ServedNamespace, bytes: number): Task<void> {
    if (namespace.zoning) {
      const problem = "a zoned namespace cannot be resized, as hosts count its zones only once";
      throw new UsageError(`${problem}; remove it, and add another`);
    }
    yield* this.#waitFor((done) => namespace.gate.enterAlone(done));
    try {
      yield* this.#storage.resize({ uuid: namespace.uuid, ...namespace.format }, bytes);
      namespace.uncorrectable.clear(namespace.blockCount);
    } finally {
      namespace.gate.leave();
    }
    subsystem.namespaceChanged(namespace);
  }

  /** The commands at the store end first, so a host that has lost it changes nothing more. */
  *changeHosts(subsystem: Subsystem, namespace: ServedNamespace, change: () => void): Task<void> {
    yield* this.#waitFor((done) => namespace.gate.enterAlone(done));
    subsystem.changeHosts(namespace, change);
    namespace.gate.leave();
  }

  *remove(subsystem: Subsystem, namespace: ServedNamespace): Task<void> {
    yield* this.#waitFor((done) => subsystem.removeNamespace(namespace, done));
    this.created.delete(namespace);
    this.#nguids.delete(namespace.nguid);
    yield* this.#storage.remove(namespace);
  }

  /** Waits for what is under way at a volatile cache, such as recovery, and for a step of a sanitize. */
  *settleCaches(subsystems: readonly Subsystem[]): Task<void> {
    for (const { cache, sanitize, gate } of subsystems.flatMap((each) => [
      ...each.namespaces.values(),
    ])) {
      if (!cache && !sanitize) continue;
      yield* this.#waitFor((done) => gate.enterAlone(done));
      gate.leave();
    }
  }

  describe({ nqn }: Subsystem, namespace: ServedNamespace): NamespaceStatus {
    const { nsid, blockCount, blockBytes, uuid, nguid, anaGroup, readOnly, isScratch } = namespace;
    const { metadataBytes, protection, isProtectionFirst } = namespace.format;
    const { store, file, cacheBytes, zoning } = this.#specs.get(namespace)!;
    const { sanitize } = namespace;
    const { isPrivate, ...hostLists } = namespace.hosts.settings;
    return {
      subsystem: nqn,
      nsid,
      sizeBytes: blockCount * blockBytes,
      blockSize: blockBytes,
      ...(metadataBytes > 0 && { metadata: metadataBytes }),
      ...(protection > 0 && { protection }),
      ...(isProtectionFirst && { protectionFirst: true }),
      uuid,
      nguid: nguid.replaceAll("-", ""),
      anaGroup,
      readOnly,
      ...(namespace.isProtectedByHost && { writeProtected: true }),
      scratch: isScratch,
      ...(cacheBytes !== undefined && { volatileCacheBytes: cacheBytes }),
      ...(zoning && { zones: zoning }),
      store,
      ...(file !== undefined && { file }),
      ...(sanitize && { sanitize: sanitize.state === SanitizeState.failed ? "failed" : "running" }),
      ...hostLists,
      ...(isPrivate && { private: true }),
      ...(typeof namespace.creator === "string" && { createdBy: namespace.creator }),
    };
  }

  /** The last command to leave the store calls `done`, and must end before the store changes. */
  *#waitFor(start: (done: () => void) => void): Task<void> {
    yield* untilCalled(start);
    yield* afterBatch(this.#clock);
  }
}
