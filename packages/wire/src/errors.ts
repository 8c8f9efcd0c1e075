/** A failure that a user can act on. `code` is stable; the message names the cause and the fix. */
export class NvmeofError extends Error {
  override name = "NvmeofError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** The request itself is wrong (a flag, a file, a refused write), so no work was tried. */
export class UsageError extends NvmeofError {
  override name = "UsageError";

  constructor(message: string, code = "usage") {
    super(code, message);
  }
}

/** For our own mistakes. A peer's or a user's mistake is a value, never an assertion. */
export function assert(condition: unknown, expectation: string): asserts condition {
  if (!condition) throw new Error(`internal error: expected that ${expectation}`);
}
