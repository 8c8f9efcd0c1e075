import { type ControllerDhchap, GROUPS, HASHES, type Secret } from "@nvmeof/authentication";
import { EVERY_HOST } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import { z } from "zod";
import { type Given, keyed, type Kind, nqn } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";
import {
  readSecrets,
  SECRET_OPTIONS,
  type SecretOptions,
  type SecretReader,
  secretsSchema,
} from "../secrets.js";

/** The null group comes last, as it lets an eavesdropper try guesses at the secret. */
const GROUPS_BEST_FIRST = [...GROUPS.slice(1), GROUPS[0]];

const exactly = <Word extends string>(words: readonly Word[]): Kind<Word, string> =>
  z.literal(words, `must be one of ${words.map((each) => `"${each}"`).join(", ")}`);

export const knownHostSchema = keyed("host option", {
  /** The host's name. */
  nqn: nqn("a host NQN"),
  ...secretsSchema.shape,
  /** The only hash to authenticate with: `sha256`, `sha384` or `sha512`. */
  dhchapHash: exactly(HASHES).optional(),
  /** The only Diffie-Hellman group to authenticate with: `null`, or `ffdhe2048` to `ffdhe8192`. */
  dhchapGroup: exactly(GROUPS).optional(),
});

/** One host's secrets. With a `dhchapSecret` it must authenticate, and with a `tlsKey` use TLS. */
export interface KnownHostOptions extends SecretOptions, Given<typeof knownHostSchema> {}

/** Checked options, whose secrets have not been read yet. */
export type HostSettings = z.output<typeof knownHostSchema>;

/** A host that has a secret on the target. */
export interface KnownHost {
  readonly nqn: string;
  readonly dhchap: Omit<ControllerDhchap, "cryptography"> | undefined;
  readonly tlsKey: Secret | undefined;
  /** As they were given, so perhaps with `file:PATH` or `env:NAME` for a secret. */
  readonly settings: HostSettings;
  /** The text that each of its secrets had when it was read. */
  readonly texts: SecretOptions;
}

/** Reads the secrets that are given. The settings that are not stay as they were `before`. */
export function knownHostOf(
  host: HostSettings,
  readSecret: SecretReader,
  before?: KnownHost,
): KnownHost {
  const { nqn, dhchapHash, dhchapGroup } = host;
  const nameOf = (option: string): string => `the ${option} of ${nqn}`;
  const { dhchap, tlsKey, texts } = readSecrets(host, nameOf, readSecret, before);
  const given = Object.entries<unknown>(host).filter(([, value]) => value !== undefined);
  if (nqn === EVERY_HOST) throw new Mistake("secrets belong to one host; give its NQN", ["nqn"]);
  if (!dhchap && (dhchapHash ?? dhchapGroup)) {
    const key = dhchapHash ? "dhchapHash" : "dhchapGroup";
    throw new Mistake(`${nameOf(key)} protects nothing without a dhchapSecret; give one`, [key]);
  }
  if (!dhchap && !tlsKey) {
    throw new Mistake(`the host ${nqn} has no secret; give it one, or move it to allowedHosts`);
  }
  return {
    nqn,
    dhchap: dhchap && {
      ...dhchap,
      hashes: dhchapHash ? [dhchapHash] : (before?.dhchap?.hashes ?? HASHES),
      groups: dhchapGroup ? [dhchapGroup] : (before?.dhchap?.groups ?? GROUPS_BEST_FIRST),
    },
    tlsKey,
    settings: { ...before?.settings, ...Object.fromEntries(given), nqn },
    texts: { ...before?.texts, ...texts },
  };
}

/** The settings that give the same host again. A reference that leads elsewhere now is replaced. */
export function lastingSettingsOf(
  { settings, texts }: KnownHost,
  readSecret: SecretReader,
): HostSettings {
  const isStale = (option: keyof SecretOptions): boolean => {
    try {
      return readSecret(option, settings[option], true) !== texts[option];
    } catch (error) {
      if (error instanceof UsageError) return true;
      throw error;
    }
  };
  const stale = SECRET_OPTIONS.filter((option) => option in texts && isStale(option));
  return { ...settings, ...Object.fromEntries(stale.map((option) => [option, texts[option]])) };
}
