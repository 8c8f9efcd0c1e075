import { EVERY_HOST } from "@nvmeof/controller";
import { firstFew, isUuid } from "@nvmeof/wire";
import type { z } from "zod";
import { formatEndpoint, isLoopback } from "../endpoint.js";
import type { KeyPath } from "../schema/mistake.js";
import type { Field } from "./field.js";
import { foreignAddressOf, hostIn, ListenerPlaces } from "./foreign-addresses.js";
import type { KnownHostOptions } from "./known-host.js";
import type { limitsSchema } from "./limits.js";
import { ANA_STATE_NAMES, type listenerSchema } from "./listener-spec.js";
import type { referralSchema } from "./referral-spec.js";
import type { subsystemSchema } from "./subsystem-spec.js";
import type { FileNamespace, Note, Permissions, TargetFile } from "./target-file.js";

type FileListener = z.input<typeof listenerSchema>;
type FileReferral = z.input<typeof referralSchema>;
type FileSubsystem = z.input<typeof subsystemSchema>;

/** A note names this many things, and counts the rest. */
const MAX_NAMED = 8;

type CountedLimit = Extract<
  keyof typeof limitsSchema.shape,
  "maxIoQueues" | "maxQueueSize" | "maxTransferSize" | "inCapsuleSize"
>;

export type NamedListener = FileListener & { name: string };

export interface FullSubsystem extends FileSubsystem {
  nqn: string;
  namespaces: FileNamespace[];
  listeners: string[];
}

/** Linux and SPDK know no wildcard, and here it would let every host in. */
export function hostnqnIn(field: Field): string {
  if (field.requiredText !== EVERY_HOST) return field.requiredText;
  throw field.refusal(`${EVERY_HOST} is no host's NQN; to admit all, set allow_any_host`);
}

/** Zeroes mean that there is none. */
export function identityIn(holder: Field): Pick<FileNamespace, "uuid" | "nguid"> {
  const given = (text: string | undefined): string | undefined =>
    text && /[^0-]/.test(text) ? text : undefined;
  const uuid = holder.get("uuid").parsed("a UUID", (text) => (isUuid(text) ? text : undefined));
  const nguid = holder
    .get("nguid")
    .parsed("32 hex digits", (text) => /^[\da-f]{32}$/i.exec(text.replaceAll("-", ""))?.[0]);
  return { uuid: given(uuid), nguid: given(nguid) };
}

/** For the subsystem `nqn`, or else for all that the listener serves. */
export function setAnaState(
  listener: FileListener,
  group: number,
  state: Field,
  nqn?: string,
): void {
  const name = state.parsed(`one of ${ANA_STATE_NAMES.join(", ")}`, (text) =>
    ANA_STATE_NAMES.find((each) => each === text.toLowerCase().replace(/[_ ]/, "-")),
  );
  if (!name) return;
  if (nqn === undefined) listener.ana = { ...listener.ana, [group]: name };
  else (listener.subsystemAna ??= {})[nqn] = { ...listener.subsystemAna[nqn], [group]: name };
}

/** Drops the states of subsystems that have left it. Those of its only subsystem become its own. */
function settleAna(listener: NamedListener, subsystems: readonly FullSubsystem[]): void {
  const { subsystemAna: states, name } = listener;
  if (!states) return;
  const served = subsystems.filter(({ listeners }) => listeners.includes(name));
  const kept = Object.entries(states).filter(([nqn]) => served.some((each) => each.nqn === nqn));
  if (served.length > 1) {
    listener.subsystemAna = Object.fromEntries(kept);
  } else {
    delete listener.subsystemAna;
    listener.ana = kept[0]?.[1];
  }
}

/** Our options, as they are put together from another program's file. */
export class Translation {
  readonly permissions: Permissions;
  readonly #root: Field;
  readonly #places: ListenerPlaces;
  readonly #listeners = new Map<string, NamedListener>();
  readonly #subsystems = new Map<string, FullSubsystem>();
  readonly #hosts = new Map<string, KnownHostOptions>();
  readonly #referrals = new Map<string, FileReferral>();
  readonly #limits: Partial<Record<CountedLimit, number>> = {};
  /** By the object that was made, or by a limit's name. */
  readonly #origins = new Map<unknown, string>();
  readonly #notes: Note[] = [];
  readonly #inMemory: string[] = [];
  readonly #ignored: string[] = [];
  #missedGuard: string | undefined;

  constructor(root: Field, permissions: Permissions) {
    this.permissions = permissions;
    this.#root = root;
    this.#places = new ListenerPlaces(permissions.bindAddresses);
  }

  /** Subsystems that give the same address share its listener. */
  listenerAt(field: Field): NamedListener {
    const address = foreignAddressOf(field);
    const known = this.#listeners.get(address.name);
    if (known) return known;
    const [url, note] = this.#places.place(address);
    if (note) this.note(field, note, "listen");
    const listener = { url, name: `port${this.#listeners.size + 1}` };
    this.#listeners.set(address.name, this.#from(field, listener));
    return listener;
  }

  /** A referral to the other machine's network would send this target's hosts to real disks. */
  addReferral(field: Field, tls: FileReferral["tls"]): void {
    const { name, scheme, host, port } = foreignAddressOf(field);
    const traddr = host && hostIn(host.requiredText);
    if (traddr === undefined) {
      this.note(field, `the referral to ${name} has no IP address, and is left out`, "referrals");
    } else if (!this.permissions.bindAddresses && !isLoopback(traddr)) {
      const text = `the referral to ${name} is left out; \`bindAddresses\` keeps it`;
      this.note(field, text, "referrals");
    } else {
      const url = formatEndpoint({ scheme, host: traddr, port });
      this.#referrals.set(name, this.#from(field, scheme === "tcp" ? { url, tls } : { url }));
    }
  }

  removeReferral(field: Field): void {
    this.#referrals.delete(foreignAddressOf(field).name);
  }

  addSubsystem(
    nqn: Field,
    options: Pick<FileSubsystem, "serial" | "model" | "cntlidMin" | "cntlidMax">,
  ): FullSubsystem {
    const subsystem = { nqn: nqn.requiredText, ...options, namespaces: [], listeners: [] };
    if (this.#subsystems.has(subsystem.nqn)) throw nqn.refusal(`${subsystem.nqn} stands twice`);
    this.#subsystems.set(subsystem.nqn, this.#from(nqn, subsystem));
    return subsystem;
  }

  removeSubsystem({ nqn }: FullSubsystem): void {
    this.#subsystems.delete(nqn);
  }

  subsystemNamed(nqn: Field): FullSubsystem {
    const subsystem = this.#subsystems.get(nqn.requiredText);
    if (subsystem) return subsystem;
    throw nqn.refusal(`the file defines no subsystem ${nqn.requiredText}`);
  }

  addNamespace(subsystem: FullSubsystem, field: Field, namespace: FileNamespace): void {
    subsystem.namespaces.push(this.#from(field, namespace));
  }

  /** The options that open a device, or none if memory is to stand in for it. */
  device(path: Field): Pick<FileNamespace, "file"> {
    if (this.permissions.openDevices) return { file: path.requiredText };
    this.#inMemory.push(path.requiredText);
    return {};
  }

  /** For a disk that could not be opened even if that were asked for. */
  missDisk(field: Field, disk: string): void {
    if (!this.permissions.openDevices) this.note(field, `memory stands in for ${disk}`);
    else throw field.refusal(`${disk} cannot be opened; without \`openDevices\`, memory stands in`);
  }

  /** For a guard that cannot be kept. Doing without is harmless only on loopback. */
  missGuard(field: Field, problem: string, outcome: string): void {
    if (this.permissions.listensBeyondLoopback) {
      const without = "without `bindAddresses` or a `listen` beyond it";
      throw field.refusal(`${problem}, so the file can run only on loopback, ${without}`);
    }
    this.#missedGuard ??= `${field.origin}: ${problem}`;
    this.note(field, `${problem}, so ${outcome}`);
  }

  addSecrets(field: Field, host: KnownHostOptions): void {
    const known = this.#hosts.get(host.nqn);
    if (known && JSON.stringify(known) !== JSON.stringify(host)) {
      throw field.refusal(`${host.nqn} has other keys elsewhere; here a host has one set`);
    }
    this.#hosts.set(host.nqn, this.#from(field, host));
  }

  /** The file may have a limit for each port or subsystem; the lowest holds for the whole target. */
  limit(name: CountedLimit, field: Field, value = field.integer): void {
    // A negative number asks for the default.
    if (value === undefined || value < 0) return;
    const earlier = this.#limits[name] ?? value;
    if (earlier !== value) this.note(field, `${field.name} differs, and the lowest holds for all`);
    if (value > earlier) return;
    this.#limits[name] = value;
    this.#origins.set(name, field.origin);
  }

  note(field: Field, text: string, about?: Note["about"]): void {
    this.#notes.push({ text: `${field.origin}: ${text}`, about });
  }

  ignore(name: string): void {
    this.#ignored.push(name);
  }

  finish(): TargetFile {
    const root = this.#root;
    const listen = [...this.#listeners.values()];
    const subsystems = [...this.#subsystems.values()];
    if (subsystems.length === 0) throw root.refusal("it defines no NVMe over Fabrics subsystem");
    for (const listener of listen) settleAna(listener, subsystems);
    const options = {
      listen: listen.length > 0 ? listen : undefined,
      subsystems: subsystems as FileSubsystem[],
      hosts: this.#hostsInUse(subsystems),
      ...(this.#referrals.size > 0 && { referrals: [...this.#referrals.values()] }),
      limits: this.#limits,
    };
    const notes = [...this.#notes, ...this.#closingNotes(subsystems)];
    if (!options.listen) for (const each of options.subsystems) each.listeners = undefined;
    const originOf = (keys: KeyPath): string => this.#originOf(options, keys);
    return { options, isImported: true, missedGuard: this.#missedGuard, notes, originOf };
  }

  /**
   * A machine keeps the keys of hosts that it no longer allows. One whose NQN differs from an
   * allowed one only in case stays, to be refused as the mistake that it is.
   */
  #hostsInUse(subsystems: readonly FullSubsystem[]): KnownHostOptions[] {
    const allowed = new Set(
      subsystems.flatMap(({ allowedHosts = [] }) => allowedHosts.map((nqn) => nqn.toLowerCase())),
    );
    return [...this.#hosts.values()].filter((host) => {
      if (allowed.has(EVERY_HOST) || allowed.has(host.nqn.toLowerCase())) return true;
      const text = `no subsystem allows ${host.nqn}, so its keys are left out`;
      this.#notes.push({ text: `${this.#origins.get(host)!}: ${text}` });
      return false;
    });
  }

  #closingNotes(subsystems: readonly FullSubsystem[]): Note[] {
    const notes: Note[] = [];
    const say = (names: string[], text: (list: string) => string, about?: Note["about"]): void => {
      if (names.length > 0)
        notes.push({ text: text(firstFew([...new Set(names)], MAX_NAMED)), about });
    };
    const those = (test: (subsystem: FullSubsystem) => unknown): string[] =>
      subsystems.filter(test).map(({ nqn }) => nqn);
    const unserved = those(({ listeners }) => listeners.length === 0);
    const closed = those(({ allowedHosts }) => allowedHosts?.length === 0);
    const disguised = those(({ model }) => model);

    say(
      this.#inMemory,
      (list) => `1 GiB of memory stands in for ${list}; see \`openDevices\``,
      "namespaces",
    );
    if (this.#listeners.size > 0) say(unserved, (list) => `no listener serves ${list}`);
    else say(unserved, (list) => `the default listener serves ${list}`, "listen");
    say(closed, (list) => `no host is allowed to connect to ${list}`);
    say(
      disguised,
      (list) => `nvmeof run needs \`allowWrites\` on ${list}, whose model name is kept`,
    );
    say([...this.#ignored, ...this.#root.unreadKeys()], (list) => `ignored here: ${list}`);
    return notes;
  }

  #originOf(options: object, keys: KeyPath): string {
    let origin = this.#root.origin;
    let value: unknown = options;
    for (const key of keys) {
      value = (value as Record<PropertyKey, unknown> | undefined)?.[key];
      origin = this.#origins.get(value instanceof Object ? value : key) ?? origin;
    }
    return origin;
  }

  #from<T extends object>(field: Field, made: T): T {
    this.#origins.set(made, field.origin);
    return made;
  }
}
