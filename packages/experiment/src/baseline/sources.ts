import { existsSync } from "node:fs";
import { isTransport, TRANSPORT_NAMES, type TransportName, TRANSPORTS } from "@nvmeof/config";
import { didYouMean, UsageError } from "@nvmeof/wire";

/** A file of fio's JSON, and what its runs went over. */
export interface BaselineSource {
  readonly transport: TransportName;
  readonly path: string;
}

const NAMES = TRANSPORT_NAMES.filter((name) => name === "pcie" || TRANSPORTS[name].isFabric);

/** Reads `FILE` or `FABRIC=FILE`. The name of a file that exists is never split. */
export function baselineSourceOf(text: string): BaselineSource {
  const [, name, path = ""] = /^([a-z][\w-]*)=(.*)$/is.exec(text) ?? [];
  if (name === undefined || existsSync(text)) return { transport: "pcie", path: text };
  if (isTransport(name) && NAMES.includes(name)) {
    if (path === "") throw new UsageError(`\`baseline\` needs a file after "${name}="`);
    return { transport: name, path };
  }
  const problem = `there is no file "${text}", and no fabric "${name}" to take a baseline over`;
  throw new UsageError(`${problem}; ${didYouMean(name, NAMES)}`, "bad-file");
}
