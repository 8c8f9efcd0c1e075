import { readFileBounded } from "@nvmeof/live";
import { decodeText, UsageError } from "@nvmeof/wire";
import { fileNameOf, type HeldFile } from "@nvmeof/workload";
import type { ZodType } from "zod";

const MAX_JSON_MIB = 256;

export const badFile = (path: string, problem: string): UsageError =>
  new UsageError(`${path}: ${problem}`, "bad-file");

export function readUserFile(what: string, path: string, maxBytes: number): Uint8Array {
  try {
    return readFileBounded(path, maxBytes);
  } catch (error) {
    throw new UsageError(`cannot read ${what} ${path}: ${(error as Error).message}`, "bad-file");
  }
}

/** Where the object that opens at `start` ends, or else where the text does. */
function endOfObject(text: string, start: number): number {
  const token = /"(?:[^"\\\n]|\\.)*"|[{}]/g;
  token.lastIndex = start;
  let depth = 0;
  for (let match; (match = token.exec(text));) {
    if (match[0] === "{") depth++;
    else if (match[0] === "}" && --depth === 0) return token.lastIndex;
  }
  return text.length;
}

/** Each JSON object that begins a line of a file. Notes and logs may lie around them. `mended` sees its text first. */
export function readJsonObjects(
  what: string,
  file: string | HeldFile,
  fix: string,
  mended = (json: string): string => json,
): unknown[] {
  const path = fileNameOf(file);
  const bytes =
    typeof file === "string" ? readUserFile(what, path, MAX_JSON_MIB * 2 ** 20) : file.bytes;
  if (bytes.length > MAX_JSON_MIB * 2 ** 20)
    throw badFile(path, `it is larger than the limit of ${MAX_JSON_MIB} MiB`);
  const text = decodeText(bytes);
  const opening = /^[ \t]*\{\s*"/gm;
  const objects: unknown[] = [];
  for (let match; (match = opening.exec(text));) {
    opening.lastIndex = endOfObject(text, match.index);
    try {
      objects.push(JSON.parse(mended(text.slice(match.index, opening.lastIndex))));
    } catch {
      const line = text.slice(0, match.index).split("\n").length;
      throw badFile(`${path}:${line}`, `the JSON that starts here is cut short or broken; ${fix}`);
    }
  }
  if (objects.length === 0) throw badFile(path, `it holds no JSON object; ${fix}`);
  return objects;
}

export function checkShape<T>(shape: ZodType<T>, given: unknown, path: string, fix: string): T {
  const { data, error } = shape.safeParse(given);
  if (!error) return data;
  const key = error.issues[0]!.path.join(".") || "its top level";
  throw badFile(path, `${key} is missing or wrong; ${fix}`);
}
