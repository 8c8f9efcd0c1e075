import { existsSync } from "node:fs";
import { isTransport, TRANSPORT_NAMES, type TransportName, TRANSPORTS } from "@nvmeof/config";
import { didYouMean, UsageError } from "@nvmeof/wire";

/** A file of fio's JSON, and what its runs went over. */
export interface BaselineSource {
  readonly transport: TransportName;
  readonly path: string;
  /** If they are given, `path` is only a name, and is never opened. */
  readonly bytes?: Uint8Array;
}

/** What a baseline's runs may have gone over. */
export const BASELINE_TRANSPORTS = TRANSPORT_NAMES.filter(
  (name) => name === "pcie" || TRANSPORTS[name].isFabric,
);

export function baselineSourcesOf(given: readonly string[] = []): BaselineSource[] {
  if (!Array.isArray(given) || given.some((each) => typeof each !== "string"))
    throw new UsageError("`baseline` must be a list of paths");
  return given.map(baselineSourceOf);
}

/** Reads `FILE` or `FABRIC=FILE`. The name of a file that exists is never split. */
export function baselineSourceOf(text: string): BaselineSource {
  const [, name, path = ""] = /^([a-z][\w-]*)=(.*)$/is.exec(text) ?? [];
  if (name === undefined || existsSync(text)) return { transport: "pcie", path: text };
  if (isTransport(name) && BASELINE_TRANSPORTS.includes(name)) {
    if (path === "") throw new UsageError(`\`baseline\` needs a file after "${name}="`);
    return { transport: name, path };
  }
  const problem = `there is no file "${text}", and no fabric "${name}" to take a baseline over`;
  throw new UsageError(`${problem}; ${didYouMean(name, BASELINE_TRANSPORTS)}`, "bad-file");
}
