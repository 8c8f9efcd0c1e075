import { ALL_NAMESPACES, type StatusCallback } from "@nvmeof/nvme";
import type { AttachedNamespace } from "./namespace.js";
import { flushAll } from "./stores/flush-all.js";
import type { Subsystem } from "./subsystem.js";

/**
 * The namespaces that are active for one controller. A command finds its namespace here and never
 * in the subsystem, so it cannot reach one that its host may not see.
 */
export class NamespaceView {
  readonly #namespaces: ReadonlyMap<number, AttachedNamespace>;

  constructor(subsystem: Subsystem) {
    this.#namespaces = subsystem.namespaces;
  }

  /** In the order of their NSIDs. */
  get all(): AttachedNamespace[] {
    return [...this.#namespaces.values()].sort((a, b) => a.nsid - b.nsid);
  }

  get(nsid: number): AttachedNamespace | undefined {
    return this.#namespaces.get(nsid);
  }

  has(nsid: number): boolean {
    return this.get(nsid) !== undefined;
  }

  /** Those that a command's NSID names: one, none, or with FFFFFFFFh, all that are in view. */
  named(nsid: number): AttachedNamespace[] {
    if (nsid === ALL_NAMESPACES) return this.all;
    const namespace = this.get(nsid);
    return namespace ? [namespace] : [];
  }

  /** Flushes them all, and reports the first failure. */
  flush(done: StatusCallback): void {
    flushAll(this.all, done);
  }
}
