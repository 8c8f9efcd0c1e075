import { EVERY_HOST } from "@nvmeof/controller";
import type { Field } from "./field.js";
import { type FullSubsystem, hostnqnIn, type Translation } from "./translation.js";

interface Host {
  /** The call that last set its keys. */
  readonly call: Field;
  readonly dhchapKey: Field;
  readonly controllerKey: Field;
  readonly psk: Field;
}

interface Admission {
  allowsAny: boolean;
  readonly hosts: Map<string, Host>;
}

/** Who may use each of an SPDK file's subsystems, as its calls leave it in the end. */
export class Hosts {
  readonly #to: Translation;
  /** By the key's name. */
  readonly #keyPaths = new Map<string, string>();
  readonly #admissions = new Map<FullSubsystem, Admission>();

  constructor(to: Translation) {
    this.#to = to;
  }

  addKey(params: Field): void {
    this.#keyPaths.set(params.get("name").requiredText, params.get("path").requiredText);
  }

  allowAny(subsystem: FullSubsystem, params: Field): void {
    const hosts = this.#admissions.get(subsystem)?.hosts ?? new Map<string, Host>();
    this.#admissions.set(subsystem, { allowsAny: params.get("allow_any_host").flag, hosts });
  }

  add(subsystem: FullSubsystem, params: Field): void {
    const nqn = params.get("host");
    if (this.#admissions.get(subsystem)!.hosts.has(hostnqnIn(nqn))) {
      throw nqn.refusal(`${nqn.requiredText} is added to ${subsystem.nqn} twice`);
    }
    this.#set(subsystem, params, params.get("psk"));
  }

  /** As in SPDK, a DH-HMAC-CHAP key that the call leaves out is removed. */
  setKeys(subsystem: FullSubsystem, params: Field): void {
    this.#set(subsystem, params, this.#find(subsystem, params).psk);
  }

  remove(subsystem: FullSubsystem, params: Field): void {
    this.#find(subsystem, params);
    this.#admissions.get(subsystem)!.hosts.delete(params.get("host").requiredText);
  }

  forgetSubsystem(subsystem: FullSubsystem): void {
    this.#admissions.delete(subsystem);
  }

  mayReadKeys(field: Field, outcome: string): boolean {
    if (this.#to.permissions.openDevices) return true;
    this.#to.missGuard(field, "key files are read only with `openDevices`", outcome);
    return false;
  }

  /** To be called after the last of the file's calls. */
  finish(): void {
    for (const [subsystem, { allowsAny, hosts }] of this.#admissions) {
      subsystem.allowedHosts = allowsAny ? [EVERY_HOST] : [...hosts.keys()];
      for (const [nqn, { call, dhchapKey, controllerKey, psk }] of hosts) {
        const keys = [dhchapKey, controllerKey, psk];
        const first = keys.find(({ exists }) => exists);
        if (!first || !this.mayReadKeys(first, `${nqn} connects without one`)) continue;
        const [dhchapSecret, dhchapCtrlSecret, tlsKey] = keys.map((key) => this.#secretOf(key));
        this.#to.addSecrets(call, { nqn, dhchapSecret, dhchapCtrlSecret, tlsKey });
      }
    }
  }

  #set(subsystem: FullSubsystem, params: Field, psk: Field): void {
    const [dhchapKey, controllerKey] = [params.get("dhchap_key"), params.get("dhchap_ctrlr_key")];
    const host = { call: params, dhchapKey, controllerKey, psk };
    this.#admissions.get(subsystem)!.hosts.set(params.get("host").requiredText, host);
  }

  #find(subsystem: FullSubsystem, params: Field): Host {
    const nqn = params.get("host");
    const host = this.#admissions.get(subsystem)!.hosts.get(nqn.requiredText);
    if (host) return host;
    throw nqn.refusal(`no nvmf_subsystem_add_host adds ${nqn.requiredText} to ${subsystem.nqn}`);
  }

  /** A key of the keyring; older files give a PSK's path in its place. */
  #secretOf(key: Field): string | undefined {
    const name = key.text;
    if (name === undefined) return undefined;
    const file = this.#keyPaths.get(name) ?? (name.startsWith("/") ? name : undefined);
    if (file === undefined) throw key.refusal(`no keyring_file_add_key makes the key ${name}`);
    return `file:${file}`;
  }
}
