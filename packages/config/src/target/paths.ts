import { resolve } from "node:path";
import { UsageError } from "@nvmeof/wire";
import { parse } from "../schema/mistake.js";
import { textReader } from "../schema/text-form.js";
import { isTransport } from "../transports.js";
import type { NamespaceOptions } from "./namespace-spec.js";
import type { SubsystemOptions } from "./subsystem-spec.js";
import type { TargetOptions } from "./target-spec.js";
import { addedNamespaceSchema } from "./verb-arguments.js";

const readNamespace = textReader("namespace", addedNamespaceSchema);

/** The same options, with each path in them taken as relative to `folder`. */
export function withPathsFrom(folder: string, options: TargetOptions): TargetOptions {
  const path = (given: string | undefined): string | undefined => given && resolve(folder, given);
  const secret = (given: string | undefined): string | undefined =>
    given && secretFrom(folder, given);
  const namespacesOf = ({ namespaces }: SubsystemOptions): SubsystemOptions["namespaces"] =>
    namespaces?.map((each) => namespaceFrom(folder, each));
  return {
    ...options,
    namespaces: namespacesOf(options),
    subsystems: options.subsystems?.map((each) => ({ ...each, namespaces: namespacesOf(each) })),
    hosts: options.hosts?.map((host) => ({
      ...host,
      dhchapSecret: secret(host.dhchapSecret),
      dhchapCtrlSecret: secret(host.dhchapCtrlSecret),
      tlsKey: secret(host.tlsKey),
    })),
    // A bare word is a preset.
    scenario: /^[\w-]+$/.test(options.scenario ?? "") ? options.scenario : path(options.scenario),
    baseline: options.baseline?.map((each) => baselineFrom(folder, each)),
    control: path(options.control),
    pcap: path(options.pcap),
  };
}

/** Only a transport's name is a prefix, as a file may be called `bs=4k.json`. */
function baselineFrom(folder: string, given: string): string {
  const [, name = "", file = ""] = /^([\w-]+)=(.+)$/s.exec(given) ?? [];
  return isTransport(name) ? `${name}=${resolve(folder, file)}` : resolve(folder, given);
}

export function secretFrom(folder: string, secret: string): string {
  return secret.replace(/(?<=^file:).+/s, (file) => resolve(folder, file));
}

/** What has a mistake is left as it was written, for the target to refuse in those words. */
export function namespaceFrom(
  folder: string,
  given: NamespaceOptions | string,
): NamespaceOptions | string {
  try {
    const options: NamespaceOptions = typeof given === "string" ? readNamespace(given) : given;
    if (options.file === undefined) return given;
    parse(addedNamespaceSchema, options);
    return { ...options, file: resolve(folder, options.file) };
  } catch (error) {
    if (error instanceof UsageError) return given;
    throw error;
  }
}
