import type { NvmeTarget, Subsystem } from "@nvmeof/controller";
import { isLoopback } from "@nvmeof/live";
import { checkSpelling } from "../security/idle-secrets.js";
import type { Keyring } from "../security/keyring.js";
import type { Listeners, OpenListener } from "./listeners.js";
import type { KnownHostOptions } from "./options.js";
import type { HostAccess, HostStatus } from "./status.js";

/** Who may use a running target's subsystems, and with which secrets. */
export class Access {
  readonly #target: NvmeTarget;
  readonly #keyring: Keyring;
  readonly #listeners: Listeners;
  /** Those that the user has been warned of. */
  #exposed = new Set<OpenListener>();

  constructor(target: NvmeTarget, keyring: Keyring, listeners: Listeners) {
    this.#target = target;
    this.#keyring = keyring;
    this.#listeners = listeners;
  }

  allow(subsystem: Subsystem, host: KnownHostOptions): void {
    const { nqn, ...settings } = host;
    const hasSettings = Object.values<unknown>(settings).some((each) => each !== undefined);
    if (hasSettings) {
      const allowed = this.#target.subsystems.flatMap(({ hosts }) => hosts.allowed ?? []);
      checkSpelling([...this.#keyring.hostnqns, nqn], allowed);
      this.#keyring.set(host);
    } else {
      this.checkAllowList([nqn]);
    }
    subsystem.hosts.allow(nqn);
    this.#target.accessChanged();
  }

  checkAllowList(hostnqns: readonly string[] = []): void {
    checkSpelling(this.#keyring.hostnqns, hostnqns);
  }

  deny(subsystem: Subsystem, hostnqn: string): void {
    subsystem.hosts.deny(hostnqn);
    this.#target.accessChanged();
  }

  forget(hostnqn: string): HostStatus {
    const last = this.#describeHost(hostnqn);
    this.#keyring.forget(hostnqn);
    this.#target.accessChanged();
    return last;
  }

  describe({ nqn, hosts }: Subsystem): HostAccess {
    const keyholders = hosts.admitsStrangers
      ? null
      : this.#keyring.hostnqns.filter((each) => hosts.allows(each));
    return { subsystem: nqn, allowedHosts: hosts.allowed ?? keyholders, deniedHosts: hosts.denied };
  }

  describeHosts(): HostStatus[] {
    return this.#keyring.hostnqns.map((nqn) => this.#describeHost(nqn));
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

  #describeHost(nqn: string): HostStatus {
    return { nqn, dhchap: !!this.#keyring.dhchapOf(nqn), tls: this.#keyring.hasTlsKey(nqn) };
  }
}
