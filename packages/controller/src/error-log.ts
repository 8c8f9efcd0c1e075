import { ErrorLogEntry } from "@nvmeof/nvme";

export const ERROR_LOG_ENTRIES = 64;

type Failure = Pick<
  ErrorLogEntry,
  "sqid" | "cid" | "statusField" | "parameterErrorLocation" | "lba" | "nsid"
>;

/** The Error Information log: the latest failures, newest first. */
export class ErrorLog {
  readonly #entries: Partial<ErrorLogEntry>[] = [];
  #count = 0n;

  get count(): bigint {
    return this.#count;
  }

  record(failure: Failure): void {
    this.#entries.unshift({ ...failure, errorCount: ++this.#count });
    if (this.#entries.length > ERROR_LOG_ENTRIES) this.#entries.pop();
  }

  encode(): Uint8Array {
    const log = new Uint8Array(ERROR_LOG_ENTRIES * ErrorLogEntry.size);
    this.#entries.forEach((entry, i) =>
      log.set(ErrorLogEntry.encode(entry), i * ErrorLogEntry.size),
    );
    return log;
  }
}
