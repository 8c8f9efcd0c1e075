import type { Log } from "@nvmeof/wire";

const PERIOD_MS = 10_000;
const LINES_PER_PERIOD = 10;
/** Any further kinds in one period count as one. */
const MAX_KINDS = 64;

interface Tally {
  count: number;
  lastMessage: string;
}

/** Keeps peers from flooding a log: of each kind of warning it passes a few, and counts the rest. */
export class ThrottledLog implements Log {
  readonly #inner: Log;
  readonly #tallies = new Map<string, Tally>();
  #period: NodeJS.Timeout | undefined;

  constructor(inner: Log) {
    this.#inner = inner;
  }

  readonly debug: Log["debug"] = (fields, message) => this.#inner.debug(fields, message);

  readonly info: Log["info"] = (fields, message) => this.#inner.info(fields, message);

  readonly warn: Log["warn"] = (fields, message) => {
    const shape = message.replace(/".*"|\w*\d\w*/g, "");
    const kind = this.#tallies.has(shape) || this.#tallies.size < MAX_KINDS ? shape : "";
    const count = (this.#tallies.get(kind)?.count ?? 0) + 1;
    this.#tallies.set(kind, { count, lastMessage: message });
    this.#period ??= setTimeout(() => this.flush(), PERIOD_MS).unref();
    if (count <= LINES_PER_PERIOD) this.#inner.warn(fields, message);
  };

  /** Ends the period, and tells what was left out. */
  flush(): void {
    clearTimeout(this.#period);
    this.#period = undefined;
    for (const { count, lastMessage } of this.#tallies.values()) {
      const leftOut = count - LINES_PER_PERIOD;
      if (leftOut > 0) this.#inner.warn({ leftOut }, `and ${leftOut} more like: ${lastMessage}`);
    }
    this.#tallies.clear();
  }
}
