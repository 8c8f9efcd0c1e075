import type { ControllerDhchap, Secret } from "@nvmeof/authentication";
import { type HostSettings, type KnownHost, knownHostOf, lastingSettingsOf } from "@nvmeof/config";
import type { Keyholders } from "@nvmeof/controller";
import { assert, UsageError } from "@nvmeof/wire";
import type { TargetPlatform } from "./platform.js";

/** A target's secrets, by host NQN. They are private fields, so no dump of a target shows them. */
export class Keyring implements Keyholders {
  readonly #platform: TargetPlatform;
  readonly #hosts: Map<string, KnownHost>;

  constructor(platform: TargetPlatform, hosts: readonly KnownHost[]) {
    this.#platform = platform;
    this.#hosts = new Map(hosts.map((host) => [host.nqn, host]));
  }

  get hostnqns(): string[] {
    return [...this.#hosts.keys()];
  }

  get isEmpty(): boolean {
    return this.#hosts.size === 0;
  }

  has(hostnqn: string): boolean {
    return this.#hosts.has(hostnqn);
  }

  hasTlsKey(hostnqn: string): boolean {
    return this.tlsKeyOf(hostnqn) !== undefined;
  }

  /** Reads and checks the settings that are given, and only then changes those. The others stay. */
  set(options: HostSettings): void {
    const host = knownHostOf(options, this.#platform.readSecret, this.#hosts.get(options.nqn));
    this.#hosts.set(host.nqn, host);
  }

  /** For a configuration, and for nothing else: these may hold the secrets themselves. */
  settings(): HostSettings[] {
    const { readSecret } = this.#platform;
    return [...this.#hosts.values()].map((host) => lastingSettingsOf(host, readSecret));
  }

  forget(hostnqn: string): void {
    if (this.#hosts.delete(hostnqn)) return;
    throw new UsageError(`the host ${hostnqn} has no secret here`, "not-found");
  }

  readonly dhchapOf = (hostnqn: string): ControllerDhchap | undefined => {
    const { cryptography } = this.#platform;
    const dhchap = this.#hosts.get(hostnqn)?.dhchap;
    if (!dhchap) return undefined;
    assert(cryptography, "a platform that reads secrets has cryptography");
    return { ...dhchap, cryptography };
  };

  readonly tlsKeyOf = (hostnqn: string): Secret | undefined => this.#hosts.get(hostnqn)?.tlsKey;
}
