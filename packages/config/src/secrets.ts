import {
  type DhchapSecrets,
  parseDhchapSecret,
  parseTlsKey,
  type Secret,
} from "@nvmeof/authentication";
import { UsageError } from "@nvmeof/wire";
import { type Given, keyed, text } from "./schema/kinds.js";
import { at } from "./schema/mistake.js";

export const secretsSchema = keyed("secret", {
  /** The host's secret for DH-HMAC-CHAP, as nvme-cli makes it, or `file:PATH` or `env:NAME`. */
  dhchapSecret: text.optional().describe("this host's DHHC-1 secret, or file:PATH, or env:NAME"),
  /** The controller's secret, in the same forms. It makes the authentication mutual. */
  dhchapCtrlSecret: text.optional().describe("the controller's, to authenticate it in turn"),
  /** The pre-shared key for TLS, in the same forms. A host that has one must use TLS. */
  tlsKey: text.optional().describe("use TLS with this NVMeTLSkey-1 key, or file:PATH, or env:NAME"),
});

export interface SecretOptions extends Given<typeof secretsSchema> {}

export const SECRET_OPTIONS = secretsSchema.keyof().options;

/**
 * Gives the text of the secret that `given` is, or points to. `name` is for messages. With
 * `isRepeat` it refuses a pipe or a terminal, which would wait for a second secret that never comes.
 */
export type SecretReader = (name: string, given: unknown, isRepeat?: boolean) => string;

export interface Secrets {
  readonly dhchap: DhchapSecrets | undefined;
  readonly tlsKey: Secret | undefined;
}

/**
 * Reads and checks the secrets that are given, and takes the others from `before`. `nameOf` words
 * an option for messages. `texts` has the text of each that was read.
 */
export function readSecrets(
  options: SecretOptions,
  nameOf: (option: keyof SecretOptions) => string,
  readSecret: SecretReader,
  before?: Secrets,
): Secrets & { readonly texts: SecretOptions } {
  const texts: Partial<Record<keyof SecretOptions, string>> = {};
  const read = (option: keyof SecretOptions, parse: typeof parseTlsKey): Secret | undefined => {
    if (options[option] === undefined) return undefined;
    const name = nameOf(option);
    return at([option], () => parse(name, (texts[option] = readSecret(name, options[option]))));
  };
  const hostSecret = read("dhchapSecret", parseDhchapSecret) ?? before?.dhchap?.hostSecret;
  const controllerSecret =
    read("dhchapCtrlSecret", parseDhchapSecret) ?? before?.dhchap?.controllerSecret;
  if (controllerSecret && !hostSecret) {
    throw new UsageError(`${nameOf("dhchapCtrlSecret")} needs ${nameOf("dhchapSecret")} too`);
  }
  return {
    dhchap: hostSecret && { hostSecret, controllerSecret },
    tlsKey: read("tlsKey", parseTlsKey) ?? before?.tlsKey,
    texts,
  };
}

/** The files that these secrets are read from. */
export function secretFilesOf(options: SecretOptions): string[] {
  return SECRET_OPTIONS.flatMap((option) => /^file:(.+)/s.exec(options[option] ?? "")?.[1] ?? []);
}

/** Whether any of these secrets is written out, and is not a reference. */
export function hasSecretText(options: SecretOptions): boolean {
  return SECRET_OPTIONS.some((option) => !/^(file|env):/.test(options[option] ?? "env:"));
}
