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

/** Gives the text of the secret that `given` is, or points to. `name` is for messages. */
export type SecretReader = (name: string, given: unknown) => string;

export interface Secrets {
  readonly dhchap: DhchapSecrets | undefined;
  readonly tlsKey: Secret | undefined;
}

/**
 * Reads and checks the secrets that are given, and takes the others from `before`. `nameOf` words
 * an option for messages.
 */
export function secretsOf(
  options: SecretOptions,
  nameOf: (option: keyof SecretOptions) => string,
  readSecret: SecretReader,
  before?: Secrets,
): Secrets {
  const read = (option: keyof SecretOptions, parse: typeof parseTlsKey): Secret | undefined =>
    options[option] === undefined
      ? undefined
      : at([option], () => parse(nameOf(option), readSecret(nameOf(option), options[option])));
  const hostSecret = read("dhchapSecret", parseDhchapSecret) ?? before?.dhchap?.hostSecret;
  const controllerSecret =
    read("dhchapCtrlSecret", parseDhchapSecret) ?? before?.dhchap?.controllerSecret;
  if (controllerSecret && !hostSecret) {
    throw new UsageError(`${nameOf("dhchapCtrlSecret")} needs ${nameOf("dhchapSecret")} too`);
  }
  return {
    dhchap: hostSecret && { hostSecret, controllerSecret },
    tlsKey: read("tlsKey", parseTlsKey) ?? before?.tlsKey,
  };
}

/** The files that these secrets are read from. */
export function secretFilesOf(options: SecretOptions): string[] {
  const { dhchapSecret, dhchapCtrlSecret, tlsKey } = options;
  return [dhchapSecret, dhchapCtrlSecret, tlsKey].flatMap(
    (given) => /^file:(.+)/s.exec(given ?? "")?.[1] ?? [],
  );
}
