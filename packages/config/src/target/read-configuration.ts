import { dirname } from "node:path";
import { UsageError } from "@nvmeof/wire";
import { Mistake } from "../schema/mistake.js";
import type { SecretReader } from "../secrets.js";
import { listenerSpecsOf, onNewListeners, reachBeyondLoopback } from "./new-listeners.js";
import { isGivenBeside, overridden } from "./overrides.js";
import { withPathsFrom } from "./paths.js";
import { MAX_TARGET_FILE_BYTES, readTargetFile } from "./read-target-file.js";
import type { Permissions } from "./target-file.js";
import { checkTarget, type TargetOptions } from "./target-spec.js";

export interface Configuration {
  readonly options: TargetOptions;
  /** Whether the file was written for another program. */
  readonly isImported: boolean;
  readonly missedGuard: string | undefined;
  readonly notes: readonly string[];
}

/** How a configuration reaches the files that it needs. */
export interface FileAccess {
  /** Gives up to `maxBytes` + 1, so that even an endless file is seen to be too long. */
  readonly readFile: (path: string, maxBytes: number) => Uint8Array;
  readonly readSecret: SecretReader;
  readonly isSameFile: (one: string, other: string) => boolean;
}

/** A file's options under those given beside it, checked, and with the line of any mistake. */
export function readConfiguration(
  path: string,
  permissions: Omit<Permissions, "listensBeyondLoopback">,
  beside: TargetOptions,
  files: FileAccess,
): Configuration {
  const newListeners = listenerSpecsOf(beside);
  const listensBeyondLoopback = permissions.bindAddresses || reachBeyondLoopback(newListeners);
  const file = readTargetFile(path, bytesOf(path, files), {
    ...permissions,
    listensBeyondLoopback,
  });
  const written = withPathsFrom(dirname(path), file.options);
  const located = <Result>(step: () => Result, given: TargetOptions = {}): Result => {
    try {
      return step();
    } catch (problem) {
      if (!(problem instanceof Mistake) || isGivenBeside(problem, given)) throw problem;
      // The subject is a key of the file, and no option that a flag could stand for.
      const message = problem.message.replace(/^`(\w+)`/, "$1");
      throw new UsageError(`${file.originOf(problem.path)}: ${message}`, "bad-file");
    }
  };
  const { isImported } = file;
  const moved =
    beside.listen && !beside.subsystems
      ? located(() => onNewListeners(written, newListeners, { path, isImported }))
      : written;
  const options = overridden(moved, beside, path);
  const { subsystems } = located(() => checkTarget(options, files.readSecret), beside);
  const images = subsystems.flatMap(({ namespaces }) =>
    namespaces.flatMap(({ file }) => file ?? []),
  );
  if (images.some((image) => files.isSameFile(image, path))) {
    throw new UsageError(`${path} is the configuration, and cannot be an image too`, "bad-file");
  }
  const holding = file.notes.filter(({ about }) => !about || beside[about] === undefined);
  const notes = holding.map(({ text }) => text);
  return { options, isImported, missedGuard: file.missedGuard, notes };
}

function bytesOf(path: string, { readFile }: FileAccess): Uint8Array {
  try {
    return readFile(path, MAX_TARGET_FILE_BYTES);
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${(error as Error).message}`, "bad-file");
  }
}
