import { decodeText, UsageError } from "@nvmeof/wire";
import { isAlias, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";

export const MAX_FILE_BYTES = 64 * 1024;
/** Aliases are followed, so these two are what stops a file from growing as it is read. */
const MAX_NODES = 4096;
const MAX_DEPTH = 8;

export interface FileSetting {
  /** The keys that lead to the value, joined by dots. */
  readonly key: string;
  readonly text: string;
  /** The file and line. */
  readonly origin: string;
}

/** The values of a YAML or JSON file of nested maps, as they were written, in their order. */
export function readSettings(path: string, bytes: Uint8Array): FileSetting[] {
  const refusal = (origin: string, problem: string): Error =>
    new UsageError(`${origin}: ${problem}`, "bad-file");
  if (bytes.length > MAX_FILE_BYTES)
    throw refusal(path, `it is larger than the limit of ${MAX_FILE_BYTES} bytes`);
  const lineCounter = new LineCounter();
  const originAt = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;
  // The failsafe schema leaves every value as text, so that each key reads its own kind.
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { lineCounter, schema: "failsafe", prettyErrors: false });
  const [error] = document.errors;
  if (error) throw refusal(originAt(error.pos[0]), error.message.split("\n")[0]!);

  const settings: FileSetting[] = [];
  let nodes = 0;
  const visit = (given: unknown, keys: readonly string[], origin: string): void => {
    if (++nodes > MAX_NODES || keys.length > MAX_DEPTH) {
      throw refusal(origin, `it passes the limit of ${MAX_NODES} keys, nested ${MAX_DEPTH} deep`);
    }
    const node = isAlias(given) ? given.resolve(document) : given;
    const key = keys.join(".");
    if (isMap(node)) {
      for (const pair of node.items) {
        const name = isScalar(pair.key) ? String(pair.key.value) : "?";
        const at = originAt(isNode(pair.key) ? pair.key.range?.[0] : undefined);
        visit(pair.value, name === "<<" ? keys : [...keys, name], at);
      }
    } else if (node === null || (isScalar(node) && node.value === "" && !key.includes("."))) {
      // A section, or a file, with nothing in it.
      if (key.includes(".")) throw refusal(origin, `${key} needs a value`);
    } else if (isScalar(node) && key !== "") {
      settings.push({ key, text: String(node.value), origin });
    } else {
      throw refusal(
        origin,
        key === "" ? 'expected lines of "key: value"' : `${key} must be a single value`,
      );
    }
  };
  visit(document.contents, [], originAt());
  return settings;
}
