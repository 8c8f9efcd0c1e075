import { type ControllerDhchap, GROUPS, HASHES, type Secret } from "@nvmeof/authentication";
import { EVERY_HOST } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkNqn } from "../checks.js";
import { type SecretReader, secretsOf } from "../secrets.js";
import type { KnownHostOptions } from "./options.js";

const HOST_KEYS: readonly (keyof KnownHostOptions)[] = [
  "nqn",
  "dhchapSecret",
  "dhchapCtrlSecret",
  "dhchapHash",
  "dhchapGroup",
  "tlsKey",
];

/** The null group comes last, as it lets an eavesdropper try guesses at the secret. */
const GROUPS_BEST_FIRST = [...GROUPS.slice(1), GROUPS[0]];

/** A host that has a secret on the target. */
export interface KnownHost {
  readonly nqn: string;
  readonly dhchap: Omit<ControllerDhchap, "cryptography"> | undefined;
  readonly tlsKey: Secret | undefined;
}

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

/** Reads and checks the settings that are given. The others stay as they were `before`. */
export function checkKnownHost(
  host: KnownHostOptions,
  readSecret: SecretReader,
  before?: KnownHost,
): KnownHost {
  checkKeys("host option", host, HOST_KEYS);
  const nqn = checkNqn("a host NQN", host.nqn);
  const nameOf = (option: string): string => `the ${option} of ${nqn}`;
  const { dhchap, tlsKey } = secretsOf(host, nameOf, readSecret, before);
  const hashes = chosenOf(nameOf("dhchapHash"), HASHES, host.dhchapHash);
  const groups = chosenOf(nameOf("dhchapGroup"), GROUPS_BEST_FIRST, host.dhchapGroup);
  if (nqn === EVERY_HOST) throw new UsageError("secrets belong to one host; give its NQN");
  if (!dhchap && (hashes ?? groups)) {
    const setting = nameOf(hashes ? "dhchapHash" : "dhchapGroup");
    throw new UsageError(`${setting} protects nothing without a dhchapSecret; give one`);
  }
  if (!dhchap && !tlsKey) {
    throw new UsageError(`the host ${nqn} has no secret; give it one, or move it to allowedHosts`);
  }
  return {
    nqn,
    dhchap: dhchap && {
      ...dhchap,
      hashes: hashes ?? before?.dhchap?.hashes ?? HASHES,
      groups: groups ?? before?.dhchap?.groups ?? GROUPS_BEST_FIRST,
    },
    tlsKey,
  };
}
