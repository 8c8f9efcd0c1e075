import { type ControllerDhchap, GROUPS, HASHES, type Secret } from "@nvmeof/authentication";
import { EVERY_HOST, type Keyholders } from "@nvmeof/controller";
import { nodeCryptography } from "@nvmeof/live";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkNqn } from "../checks.js";
import type { KnownHostOptions } from "../target/options.js";
import { secretsOf } from "./secrets.js";

const OPTION_NAMES: readonly (keyof KnownHostOptions)[] = [
  "nqn",
  "dhchapSecret",
  "dhchapCtrlSecret",
  "dhchapHash",
  "dhchapGroup",
  "tlsKey",
];

/** The null group comes last, as it lets an eavesdropper try guesses at the secret. */
const GROUPS_BEST_FIRST = [...GROUPS.slice(1), GROUPS[0]];

/** The one that was chosen, if one was. */
function chosenOf<T extends string>(
  name: string,
  all: readonly T[],
  chosen: unknown,
): T[] | undefined {
  if (chosen === undefined) return undefined;
  const some = all.filter((each) => each === chosen);
  if (some.length > 0) return some;
  throw new UsageError(`${name} must be one of ${all.map((each) => `"${each}"`).join(", ")}`);
}

/** A target's secrets, by host NQN. They are private fields, so no dump of a target shows them. */
export class Keyring implements Keyholders {
  readonly #hosts = new Map<
    string,
    { dhchap: ControllerDhchap | undefined; tlsKey: Secret | undefined }
  >();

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
  set(host: KnownHostOptions): void {
    checkKeys("host option", host, OPTION_NAMES);
    const nqn = checkNqn("a host NQN", host.nqn);
    const nameOf = (option: string): string => `the ${option} of ${nqn}`;
    const before = this.#hosts.get(nqn);
    const { dhchap, tlsKey } = secretsOf(host, nameOf, before);
    const hashes = chosenOf(nameOf("dhchapHash"), HASHES, host.dhchapHash);
    const groups = chosenOf(nameOf("dhchapGroup"), GROUPS_BEST_FIRST, host.dhchapGroup);
    if (nqn === EVERY_HOST) throw new UsageError("secrets belong to one host; give its NQN");
    if (!dhchap && (hashes ?? groups)) {
      const setting = nameOf(hashes ? "dhchapHash" : "dhchapGroup");
      throw new UsageError(`${setting} protects nothing without a dhchapSecret; give one`);
    }
    if (!dhchap && !tlsKey) {
      throw new UsageError(
        `the host ${nqn} has no secret; give it one, or move it to allowedHosts`,
      );
    }
    this.#hosts.set(nqn, {
      dhchap: dhchap && {
        ...dhchap,
        hashes: hashes ?? before?.dhchap?.hashes ?? HASHES,
        groups: groups ?? before?.dhchap?.groups ?? GROUPS_BEST_FIRST,
        cryptography: nodeCryptography,
      },
      tlsKey,
    });
  }

  forget(hostnqn: string): void {
    if (this.#hosts.delete(hostnqn)) return;
    throw new UsageError(`the host ${hostnqn} has no secret here`, "not-found");
  }

  readonly dhchapOf = (hostnqn: string): ControllerDhchap | undefined =>
    this.#hosts.get(hostnqn)?.dhchap;

  readonly tlsKeyOf = (hostnqn: string): Secret | undefined => this.#hosts.get(hostnqn)?.tlsKey;
}
