/**
 * A host that has not heard of a format still counts in the old blocks, so its commands would land
 * in the wrong place. They fail until it has identified the namespace again.
 */

import type { ServedNamespace } from "./namespace.js";

/** The hosts that a subsystem remembers. To make room it forgets the one that came longest ago. */
const MAX_HOSTS = 4096;

/** The formats that one host has seen, through one controller or through any. */
class Seen {
  /** It had not yet come when the changes up to this one were made, so it knows no older format. */
  readonly #since: number;
  /** By NSID, the change that it has seen since. */
  readonly #identified: Map<number, number>;

  constructor(since: number, identified = new Map<number, number>()) {
    this.#since = since;
    this.#identified = identified;
  }

  copy(): Seen {
    return new Seen(this.#since, new Map(this.#identified));
  }

  has({ nsid, formatChange }: ServedNamespace): boolean {
    return formatChange <= this.#since || this.#identified.get(nsid) === formatChange;
  }

  add(namespace: ServedNamespace): void {
    if (!this.has(namespace)) this.#identified.set(namespace.nsid, namespace.formatChange);
  }
}

/** What one controller's host knows. */
export interface FormatKnowledge {
  knows(namespace: ServedNamespace): boolean;
  /** The host has identified the namespace, or has itself formatted it. */
  learn(namespace: ServedNamespace): void;
}

/** One subsystem's changes of format, and what its hosts have seen of them. */
export class FormatHistory {
  /** The changes so far, which are numbered from 1. */
  changes = 0;
  readonly #byHost = new Map<string, Seen>();

  /**
   * For a new controller, which starts with what its host knew: after a reconnect, a host may send
   * its old commands again before it looks. Several programs may share an NQN, so what one learns
   * from now on does not count for the others.
   */
  knowledgeOf(hostnqn = ""): FormatKnowledge {
    const ofHost = this.#byHost.get(hostnqn) ?? new Seen(this.changes);
    this.#byHost.delete(hostnqn);
    this.#byHost.set(hostnqn, ofHost);
    if (this.#byHost.size > MAX_HOSTS) this.#byHost.delete(this.#byHost.keys().next().value!);
    const ofController = ofHost.copy();
    return {
      knows: (namespace) => ofController.has(namespace),
      learn(namespace) {
        ofController.add(namespace);
        ofHost.add(namespace);
      },
    };
  }
}
