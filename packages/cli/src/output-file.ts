import { accessSync, closeSync, constants, openSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { checkReplaceable, type Existing, IOLOG_START, plainCause } from "@nvmeof/live";
import { NvmeofError, UsageError } from "@nvmeof/wire";

const BLOCK_BYTES = 512;
/** After any comments, a job file begins with a section, and a key file with its kind. */
const INPUT_START = /^(\s*[;#].*\n)*\s*(\[[^\]\n"{]+\]\s*([;#].*)?(\n|$)|(DHHC|NVMeTLSkey)-1:)/;
/** The first key of a target's configuration in JSON, ours or another's, or of a scenario. */
const JSON_INPUT_STARTS = [
  /^\s*\{\s*"(version|listen|subsystems|nqn|namespaces|hosts|allowedHosts|ports|limits|faults)"/,
  /^\s*\{\s*"(host|target|ssd|path|ethernet|infiniband|rdma|fc|tcp)"\s*:\s*\{/,
];
/** A flag that was left without its value takes the next word, which is often such a file. */
const INPUT_NAME = /\.(fio|ya?ml|key)$/i;

/** A result is lines of text, so it takes the place of nothing else. */
function objectionTo(path: string, { start, lastByte, sizeBytes }: Existing): string | undefined {
  if (start.includes(0) || (sizeBytes % BLOCK_BYTES === 0 && lastByte !== 0x0a)) {
    return "it holds something other than text, such as an image or a capture";
  }
  const text = start.toString("utf8", 0, 4096);
  if (IOLOG_START.test(text)) return "it is an I/O log";
  const isInput =
    INPUT_NAME.test(path) || [INPUT_START, ...JSON_INPUT_STARTS].some((form) => form.test(text));
  return isInput ? "it looks like a job file, a configuration or a key" : undefined;
}

/** The file of `--output` or `--html`. It is checked before the work, and left as it is until there is a result. */
export class OutputFile {
  readonly #path: string;
  readonly #objection: typeof objectionTo;
  #descriptor: number | undefined;

  constructor(path: string, objection = objectionTo) {
    this.#path = path;
    this.#objection = objection;
    try {
      const status = statSync(path, { throwIfNoEntry: false });
      if (path === "" || status?.isDirectory()) throw new Error("name a file");
      accessSync(status ? path : dirname(path), constants.W_OK);
      this.#checkReplaceable();
    } catch (error) {
      throw new UsageError(this.#problem(error));
    }
  }

  /** Returns what went wrong, if anything did. The file stays open for more until the write that `isLast`. */
  write(parts: Iterable<string | Uint8Array>, isLast = true): string | undefined {
    try {
      // The work may have taken hours, and the file may be another by now.
      if (this.#descriptor === undefined) this.#checkReplaceable();
      this.#descriptor ??= openSync(this.#path, "w");
      for (const part of parts) writeFileSync(this.#descriptor, part);
      return undefined;
    } catch (error) {
      return this.#problem(error);
    } finally {
      if (isLast && this.#descriptor !== undefined) closeSync(this.#descriptor);
    }
  }

  #checkReplaceable(): void {
    checkReplaceable(this.#path, (existing) => this.#objection(this.#path, existing));
  }

  #problem(error: unknown): string {
    return `cannot write the output ${this.#path}: ${plainCause(error)}`;
  }
}

/**
 * A file for bytes from a target. They may look like anything, so all that marks a file as what an
 * earlier command left is its size. With `force`, it may be any file that can be replaced at all.
 */
export class DataFile extends OutputFile {
  constructor(path: string, bytes: number, force: boolean) {
    super(path, (_, { sizeBytes }) =>
      force || sizeBytes === bytes
        ? undefined
        : `it holds ${sizeBytes} bytes of something else, which only --force replaces`,
    );
  }

  save(bytes: Uint8Array): void {
    const problem = this.write([bytes]);
    if (problem !== undefined) throw new NvmeofError("output-failed", problem);
  }
}
