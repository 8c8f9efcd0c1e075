import {
  checkSpelling,
  type HostSettings,
  isLoopback,
  type ListenerSpec,
  otherSpelling,
} from "@nvmeof/config";
import type { NvmeTarget, Subsystem } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import type { Keyring } from "./keyring.js";
import type { Listeners, OpenListener } from "./listeners.js";
import type { HostAccess, HostStatus } from "./status.js";

/** Who may use a running target's subsystems, and with which secrets. */
export class Access {
  /** Why it may listen only on loopback, if so: its file relies on a protection that it lacks. */
  readonly #missedGuard: string | undefined;
  readonly #target: NvmeTarget;
  readonly #keyring: Keyring;
  readonly #listeners: Listeners;
  /** Those that the user has been warned of. */
  #exposed = new Set<OpenListener>();

  constructor(target: NvmeTarget, keyring: Keyring, listeners: Listeners, missedGuard?: string) {
    this.#missedGuard = missedGuard;
    this.#target = target;
    this.#keyring = keyring;
    this.#listeners = listeners;
  }

  allow(subsystem: Subsystem, host: HostSettings): void {
    const { nqn, ...settings } = host;
    const hasSettings = Object.values<unknown>(settings).some((each) => each !== undefined);
    const isChangeOfSettings = hasSettings && this.#keyring.has(nqn) && subsystem.hosts.allows(nqn);
    if (hasSettings) {
      const allowed = this.#target.subsystems.flatMap(({ hosts }) => hosts.allowed ?? []);
      checkSpelling([...this.#keyring.hostnqns, nqn], allowed);
      this.#keyring.set(host);
    } else {
      this.checkAllowList([nqn]);
    }
    if (!isChangeOfSettings) subsystem.hosts.allow(nqn);
    this.#target.accessChanged();
  }

  checkAllowList(hostnqns: readonly string[] = []): void {
    checkSpelling(this.#keyring.hostnqns, hostnqns);
  }

  checkListener({ endpoint }: ListenerSpec): void {
    if (this.#missedGuard === undefined || isLoopback(endpoint.host)) return;
    throw new UsageError(`${this.#missedGuard}, so the target can listen only on loopback`);
  }

  deny(subsystem: Subsystem, hostnqn: string): void {
    const twin = otherSpelling(subsystem.hosts.admitted ?? this.#keyring.hostnqns)(hostnqn);
    if (twin !== undefined) {
      throw new UsageError(`there is no host ${hostnqn}; did you mean ${twin}?`, "not-found");
    }
    subsystem.hosts.deny(hostnqn);
    this.#target.accessChanged();
  }

  forget(hostnqn: string): HostStatus {
    const last = this.describeHost(hostnqn);
    const before = this.#target.subsystems.map(({ hosts }) => [hosts, hosts.admitted] as const);
    this.#keyring.forget(hostnqn);
    // The last secret may have been all that kept strangers out.
    for (const [hosts, admitted] of before) {
      if (admitted && hosts.admitsStrangers) hosts.allowOnly(admitted);
    }
    this.#target.accessChanged();
    return last;
  }

  describe({ nqn, hosts }: Subsystem): HostAccess {
    return { subsystem: nqn, allowedHosts: hosts.admitted ?? null, deniedHosts: hosts.denied };
  }

  describeHosts(): HostStatus[] {
    return this.#keyring.hostnqns.map((nqn) => this.describeHost(nqn));
  }

  /** Warns of what looks like one host under two spellings: one is allowed, and the other has the secret. */
  warnOfStraySecret(): void {
    const listed = new Set(this.#target.subsystems.flatMap(({ hosts }) => hosts.allowed ?? []));
    const stray = this.#keyring.hostnqns.find((nqn) => !listed.has(nqn));
    const bare = [...listed].find((nqn) => !this.#keyring.has(nqn));
    if (stray === undefined || bare === undefined) return;
    const message = `${bare} gets in with no secret, and ${stray}, which has one, is on no allow-list`;
    this.#target.settings.log.warn({}, `${message}; if they are one host, spell the two alike`);
  }

  /** Warns once of each listener through which any machine now gets to a subsystem. */
  warnOfExposure(): void {
    const exposed = new Set<OpenListener>();
    for (const listener of this.#listeners.all) {
      const { spec, bound, port, url } = listener;
      if (spec.tls === true || isLoopback(bound.host)) continue;
      const open = this.#target.subsystems.find(
        (each) => each.hosts.admitsStrangers && each.isServedBy(port.description),
      );
      if (!open) continue;
      exposed.add(listener);
      if (this.#exposed.has(listener)) continue;
      this.#target.settings.log.warn(
        {},
        `${url} is unprotected beyond loopback: any host that reaches it can read and overwrite ` +
          `${open.nqn}; set allowedHosts, or give hosts secrets`,
      );
    }
    this.#exposed = exposed;
  }

  describeHost(nqn: string): HostStatus {
    return { nqn, dhchap: !!this.#keyring.dhchapOf(nqn), tls: this.#keyring.hasTlsKey(nqn) };
  }
}
