import { isKeyed, type Located, readDocument, refusal } from "./document.js";

export const MAX_FILE_BYTES = 64 * 1024;
const LIMITS = { maxBytes: MAX_FILE_BYTES, maxValues: 4096, maxDepth: 8 };

export interface FileSetting {
  /** The keys that lead to the value, joined by dots. */
  readonly key: string;
  readonly text: string;
  /** The file and line. */
  readonly origin: string;
}

/**
 * The values of a YAML or JSON file of nested maps, as they were written, in their order. The maps
 * in a list are numbered from 1.
 */
export function readSettings(path: string, bytes: Uint8Array): FileSetting[] {
  return settingsIn(readDocument(path, bytes, LIMITS), []);
}

function settingsIn({ value, origin }: Located, keys: readonly string[]): FileSetting[] {
  const key = keys.join(".");
  if (isKeyed(value) && value.size > 0) {
    return [...value].flatMap(([name, entry]) => settingsIn(entry, [...keys, name]));
  }
  const isEmpty = value === null || isKeyed(value) || (Array.isArray(value) && value.length === 0);
  // A section, or a file, with nothing in it; or the place of an event that a sweep fills.
  const isGap = /^events\.\d+$/.test(key) && isKeyed(value);
  if (isEmpty && key === "mirror") throw refusal(origin, "mirror needs metres or gbps");
  if (isEmpty && (!key.includes(".") || isGap)) return [];
  if (key === "") throw refusal(origin, 'expected lines of "key: value"');
  if (isEmpty) throw refusal(origin, `${key} needs a value`);
  if (typeof value === "string") return [{ key, text: value, origin }];
  const items = value as readonly Located[];
  if (key === "events") {
    return items.flatMap((event, index) => settingsIn(event, [key, String(index + 1)]));
  }
  const names = items.flatMap((each) => (typeof each.value === "string" ? each.value : []));
  if (keys.at(-1) === "jobs" && names.length === items.length) {
    return [{ key, text: names.join(), origin }];
  }
  throw refusal(
    origin,
    `${key} must be ${keys.length > 1 ? "a single value" : "keys with values"}`,
  );
}
