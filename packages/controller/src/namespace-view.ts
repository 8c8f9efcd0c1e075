import { ALL_NAMESPACES, CommandSet, type StatusCallback } from "@nvmeof/nvme";
import type { HostKey } from "./namespace-hosts.js";
import type { ServedNamespace } from "./namespace.js";
import { flushAll } from "./on-each.js";
import type { Subsystem } from "./subsystem.js";

/**
 * The namespaces that are active for one controller: those attached to its host, of the command
 * sets that the host has enabled. A command finds its namespace here and never in the subsystem, so
 * it cannot reach one that its host may not see.
 */
export class NamespaceView {
  readonly host: HostKey;
  /** The host chose so as it enabled the controller. One that knows of no others picks the NVM set. */
  hasAllCommandSets = false;
  readonly #namespaces: ReadonlyMap<number, ServedNamespace>;

  constructor(subsystem: Subsystem, host: HostKey) {
    this.host = host;
    this.#namespaces = subsystem.namespaces;
  }

  /** In the order of their NSIDs. */
  get all(): ServedNamespace[] {
    return this.allocated.filter((namespace) => this.#isActive(namespace));
  }

  /** All that the operator lets the host know of, attached to it or not, in the same order. */
  get allocated(): ServedNamespace[] {
    const allowed = [...this.#namespaces.values()].filter(({ hosts }) => hosts.allows(this.host));
    return allowed.sort((a, b) => a.nsid - b.nsid);
  }

  get(nsid: number): ServedNamespace | undefined {
    const namespace = this.#namespaces.get(nsid);
    return namespace && this.#isActive(namespace) ? namespace : undefined;
  }

  getAllocated(nsid: number): ServedNamespace | undefined {
    const namespace = this.#namespaces.get(nsid);
    return namespace?.hosts.allows(this.host) ? namespace : undefined;
  }

  /** Whether a namespace that was found here earlier has since been removed or detached. */
  hasLost(namespace: ServedNamespace): boolean {
    return namespace.isRemoved || !namespace.hosts.isAttachedTo(this.host);
  }

  has(nsid: number): boolean {
    return this.get(nsid) !== undefined;
  }

  /** Those that a command's NSID names: one, none, or with FFFFFFFFh, all that are in view. */
  named(nsid: number): ServedNamespace[] {
    if (nsid === ALL_NAMESPACES) return this.all;
    const namespace = this.get(nsid);
    return namespace ? [namespace] : [];
  }

  /** Flushes them all, and reports the first failure. */
  flush(done: StatusCallback): void {
    flushAll(this.all, done);
  }

  /** Whether the host has enabled the namespace's command set. */
  enables({ commandSet }: ServedNamespace): boolean {
    return this.hasAllCommandSets || commandSet.csi === CommandSet.nvm;
  }

  #isActive(namespace: ServedNamespace): boolean {
    return this.enables(namespace) && namespace.hosts.isAttachedTo(this.host);
  }
}
