import {
  type DhchapSecrets,
  parseDhchapSecret,
  parseTlsKey,
  type Secret,
} from "@nvmeof/authentication";
import { UsageError } from "@nvmeof/wire";

/** Each is the text that nvme-cli makes, or `file:PATH` or `env:NAME` to read that text from. */
export interface SecretOptions {
  /** The host's secret for DH-HMAC-CHAP: `DHHC-1:…`. */
  readonly dhchapSecret?: string;
  /** The controller's secret, which makes the authentication mutual. */
  readonly dhchapCtrlSecret?: string;
  /** The pre-shared key for TLS: `NVMeTLSkey-1:…`. */
  readonly tlsKey?: string;
}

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
      : parse(nameOf(option), readSecret(nameOf(option), options[option]));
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
