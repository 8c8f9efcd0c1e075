import { statSync } from "node:fs";
import { UsageError } from "@nvmeof/wire";
import { readFileBounded } from "../read-bounded.js";

const MAX_SECRET_BYTES = 1024;
/** A secret in the place of a path or a name must not be quoted back. */
const SECRET_PREFIX = /DHHC-1|NVMeTLSkey/i;

/** The secret that `given` is, or that it points to as `file:PATH` or `env:NAME`. */
export function readSecretText(name: string, given: unknown, isRepeat = false): string {
  if (typeof given !== "string") throw new UsageError(`${name} must be text`);
  const [, source, where = ""] = /^(file|env):(.*)$/s.exec(given) ?? [];
  if (source === undefined) return given.trim();
  if (SECRET_PREFIX.test(where)) {
    throw new UsageError(`${name} has a secret after "${source}:"; leave that prefix out`);
  }
  if (source === "env") {
    const text = process.env[where];
    if (typeof text === "string" && text !== "") return text.trim();
    throw new UsageError(`${name} names the environment variable ${where}, which is not set`);
  }
  try {
    if (isRepeat && !statSync(where).isFile()) throw new Error("it can be read only once");
    return Buffer.from(readFileBounded(where, MAX_SECRET_BYTES)).toString().trim();
  } catch (error) {
    throw new UsageError(`cannot read ${name} from ${where}: ${(error as Error).message}`);
  }
}
