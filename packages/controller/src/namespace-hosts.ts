import { EVERY_HOST, HostList } from "./host-list.js";

/**
 * Whom a namespace is attached to. A fabric's controllers come and go, so there it is the host's
 * NQN. A controller on a bus lasts, and its host has no NQN, so there it is the controller's ID.
 */
export type HostKey = string | number;

/** Attachments outlive their hosts' controllers, so they need a bound of their own. */
const MAX_ATTACHMENTS = 1024;

/** Who sees a namespace, as plain data. With none of it, every host does. */
export interface NamespaceHostSettings {
  readonly allowedHosts?: readonly string[];
  readonly deniedHosts?: readonly string[];
  /** If this is given, it is attached to no other host. */
  readonly attachedHosts?: readonly string[];
  readonly detachedHosts?: readonly string[];
  /** It may be attached to only one host at a time. */
  readonly isPrivate?: boolean;
}

/**
 * Which hosts see one namespace. The operator says which are allowed, and to any other it does not
 * exist. The allowed hosts may then attach and detach it among themselves.
 */
export class NamespaceHosts {
  readonly #access = new HostList();
  /** The hosts that are not as `#isAttachedByDefault` says. */
  readonly #exceptions: Set<HostKey>;
  #isAttachedByDefault: boolean;
  #isPrivate: boolean;
  /** The usual case, which then costs a command no search. */
  #isAttachedToAll = false;

  constructor(settings: NamespaceHostSettings = {}) {
    const { allowedHosts, deniedHosts = [], attachedHosts, detachedHosts } = settings;
    this.#access.allowOnly(allowedHosts);
    for (const hostnqn of deniedHosts) this.#access.deny(hostnqn);
    this.#isAttachedByDefault = attachedHosts === undefined;
    this.#exceptions = new Set(attachedHosts ?? detachedHosts);
    this.#isPrivate = settings.isPrivate ?? false;
    this.#changed();
  }

  get isPrivate(): boolean {
    return this.#isPrivate;
  }

  /** As it is now, with only what differs from the default. */
  get settings(): NamespaceHostSettings {
    const { allowed, denied } = this.#access;
    const exceptions = [...this.#exceptions].filter((host) => typeof host === "string");
    return {
      ...(allowed && { allowedHosts: allowed }),
      ...(denied.length > 0 && { deniedHosts: denied }),
      ...(!this.#isAttachedByDefault && { attachedHosts: exceptions }),
      ...(this.#isAttachedByDefault && exceptions.length > 0 && { detachedHosts: exceptions }),
      ...(this.#isPrivate && { isPrivate: true }),
    };
  }

  allows(host: HostKey): boolean {
    return typeof host === "string" ? this.#access.allows(host) : this.#access.admitsStrangers;
  }

  isAttachedTo(host: HostKey): boolean {
    if (this.#isAttachedToAll) return true;
    return this.allows(host) && this.#exceptions.has(host) !== this.#isAttachedByDefault;
  }

  /** Whether attaching it to so many more hosts would share a namespace that is private. */
  wouldBeShared(moreHosts: number): boolean {
    return this.#isPrivate && this.#exceptions.size + moreHosts > 1;
  }

  /** Whether it can remember that so many more hosts have been attached, or detached. */
  hasRoomFor(moreHosts: number, isAttached: boolean): boolean {
    if (isAttached === this.#isAttachedByDefault) return true;
    return this.#exceptions.size + moreHosts <= MAX_ATTACHMENTS;
  }

  setAttached(host: HostKey, isAttached: boolean): void {
    if (isAttached === this.#isAttachedByDefault) this.#exceptions.delete(host);
    else this.#exceptions.add(host);
    this.#changed();
  }

  /**
   * The operator gives it to a host, or to `EVERY_HOST`. Where undoing a denial or a detachment is
   * enough, that is all. Otherwise the host joins the allow-list, which this starts if there is none.
   */
  allow(hostnqn: string): void {
    if (hostnqn === EVERY_HOST) {
      this.#access.allowOnly(undefined);
      this.#isAttachedByDefault = true;
      this.#exceptions.clear();
    } else {
      const isDetached = this.#isAttachedByDefault && this.#exceptions.has(hostnqn);
      if (!isDetached || !this.allows(hostnqn)) this.#access.allow(hostnqn);
      this.setAttached(hostnqn, true);
    }
    this.#forgetOutsiders();
    if (this.#isAttachedByDefault || this.#exceptions.size > 1) this.#isPrivate = false;
  }

  /** The operator keeps it from a host, or from `EVERY_HOST`. */
  deny(hostnqn: string): void {
    this.#access.deny(hostnqn);
    this.#forgetOutsiders();
  }

  #forgetOutsiders(): void {
    for (const host of this.#exceptions) if (!this.allows(host)) this.#exceptions.delete(host);
    this.#changed();
  }

  #changed(): void {
    const allowsAll = this.#access.admitsStrangers && this.#access.denied.length === 0;
    this.#isAttachedToAll = allowsAll && this.#isAttachedByDefault && this.#exceptions.size === 0;
  }
}
