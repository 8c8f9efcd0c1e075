import { randomUUID } from "node:crypto";
import { lstatSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { hasSecretText } from "@nvmeof/config";
import { isSavedFile, savedFileText, type SavedTarget } from "@nvmeof/config/saved";
import { readConfiguration } from "@nvmeof/config/target";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { checkReplaceable, destinationOf, isSameFile } from "../output-guard.js";
import { replaceFile } from "../replace-file.js";
import { readSecretText } from "../security/secret-text.js";
import { plainCause } from "../system-error.js";
import { VERSION } from "../version.js";

/** It may hold secrets, and it says who may reach which disk. */
const OWNER_ONLY = 0o600;

export interface SaveRequest extends Omit<SavedTarget, "savedBy"> {
  /** The file in our own format that the target was started from, if there is one. */
  readonly ownFile: string | undefined;
}

/** Writes a target's configuration, once it is known to read back and to replace nothing else. */
export async function saveToFile(
  given: string,
  { ownFile, ...target }: SaveRequest,
): Promise<{ file: string; holdsSecrets: boolean }> {
  const file = resolve(given);
  const format = extname(file).toLowerCase() === ".json" ? "json" : "yaml";
  const text = savedFileText({ ...target, savedBy: `nvmeof ${VERSION}` }, format);
  const problem = (error: unknown): string => `cannot save to ${file}: ${plainCause(error)}`;
  // A link stays, and the file that it leads to is replaced.
  const destination = destinationOf(file);
  try {
    checkDestination(destination, ownFile);
    checkReadsBack(file, text);
  } catch (error) {
    throw new UsageError(problem(error), "bad-file");
  }
  const draft = { path: join(dirname(destination), `.nvmeof-${randomUUID()}`), mode: OWNER_ONLY };
  await replaceFile(destination, text, draft).catch((error: unknown) => {
    throw new NvmeofError("save-failed", problem(error));
  });
  return { file, holdsSecrets: target.live.hosts.some(hasSecretText) };
}

function checkDestination(path: string, ownFile: string | undefined): void {
  // Renaming would put the file in the place of a device, a socket or a pipe.
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) {
    throw new Error("it is not a regular file; choose another name");
  }
  checkReplaceable(path, ({ start }) =>
    isSavedFile(start.toString()) || (ownFile !== undefined && isSameFile(path, ownFile))
      ? undefined
      : "it was not written by save, and is not this target's own configuration",
  );
}

function checkReadsBack(file: string, text: string): void {
  const permissions = { openDevices: false, bindAddresses: false };
  const files = { readFile: () => Buffer.from(text), readSecret: readSecretText, isSameFile };
  readConfiguration(file, permissions, {}, files);
}
