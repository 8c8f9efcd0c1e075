import { decodeText, UsageError } from "@nvmeof/wire";
import { createScanner } from "jsonc-parser";
import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { withoutSecrets } from "./schema/mistake.js";

export interface DocumentLimits {
  readonly maxBytes: number;
  /** An alias counts as all that it stands for, so this stops a file growing as it is read. */
  readonly maxValues: number;
  readonly maxDepth: number;
}

/** A scalar stays text, so that each key reads its own kind. Null is a key with no value. */
export type Value = string | null | readonly Located[] | ReadonlyMap<string, Located>;

export interface Located {
  readonly value: Value;
  /** The file and line. */
  readonly origin: string;
}

interface Anchored {
  readonly value: Value;
  readonly count: number;
  readonly height: number;
}

/** As long as a path can be. */
const MAX_TEXT_LENGTH = 4096;
/** A value of indented JSON comes with a key, punctuation and spaces. */
const MAX_LEXEMES_PER_VALUE = 10;
const NO_VALUE = ["", "~", "null"];
const SPACE_WITH_MEANING = /(^|[:,-])[ \u00a0]+/gm;
const STARTS_AS_JSON = /^\s*(\{|\/[/*])/;
/** A comment must stand apart from the word before it, which the slashes of a URL or a path do not. */
const SLASHES_IN_WORD = /(?<=[^\s,"{}[\]\d*/])\/+/g;
const ADVICE: Partial<Record<YAMLError["code"], string>> = {
  BLOCK_AS_IMPLICIT_KEY: "check the indentation, and quote a value that has a colon at its end",
  TAB_AS_INDENT: "YAML is indented with spaces, not tabs",
};

export function refusal(origin: string, problem: string): UsageError {
  return new UsageError(`${origin}: ${withoutSecrets(problem)}`, "bad-file");
}

export const isList = (value: Value): value is readonly Located[] => Array.isArray(value);
export const isKeyed = (value: Value): value is ReadonlyMap<string, Located> =>
  value instanceof Map;

/** Reads YAML, or JSON with or without comments. */
export function readDocument(path: string, bytes: Uint8Array, limits: DocumentLimits): Located {
  if (bytes.length > limits.maxBytes) {
    throw refusal(path, `it is larger than the limit of ${limits.maxBytes} bytes`);
  }
  const text = textIn(path, bytes);
  const lineCounter = new LineCounter();
  const originAt = (offset = 0): string => `${path}:${lineCounter.linePos(offset).line}`;

  // The parser is driven by hand, to stop it early: it would take seconds over endless brackets.
  const parser = new Parser(lineCounter.addNewLine);
  const tokens: CST.Token[] = [];
  lineCounter.addNewLine(0);
  let lexemesLeft = limits.maxValues * MAX_LEXEMES_PER_VALUE;
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    if (tokens.at(-1)?.type === "error") break;
    if (--lexemesLeft < 0 || parser.stack.length > limits.maxDepth + 2) {
      throw overLimit(originAt(parser.offset), limits);
    }
  }
  // The composer's own check of keys takes time in the square of their number.
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false });
  const [first, second] = composer.compose([...tokens, ...parser.end()], true, text.length);
  const { contents, errors } = first!;
  const [error] = errors;
  if (error) {
    throw refusal(originAt(error.pos[0]), ADVICE[error.code] ?? error.message.split("\n")[0]!);
  }
  if (second) throw refusal(originAt(second.range[0]), "a second document begins here; keep one");
  const originOf = (node: unknown): string => originAt(isNode(node) ? node.range?.[0] : undefined);
  return new Converter(limits, originOf).convert(contents, originOf(contents), 0);
}

function overLimit(origin: string, { maxValues, maxDepth }: DocumentLimits): Error {
  return refusal(origin, `it passes the limit of ${maxValues} values, nested ${maxDepth} deep`);
}

/** What editors and web pages add is taken out, and every line stays where it was. */
function textIn(path: string, bytes: Uint8Array): string {
  const text = decodeText(bytes)
    .replace(/\r\n?/g, "\n")
    .replace(SPACE_WITH_MEANING, (space) => space.replaceAll("\u00a0", " "));
  if (text.includes("\0")) throw refusal(path, "it is not text; save it as UTF-8");
  if (text.trimStart().startsWith("```")) throw refusal(path, "take out Markdown's ``` lines");
  return STARTS_AS_JSON.test(text) ? withoutComments(text) : text;
}

/** Puts spaces in place of JSON's comments. The library's `stripComments` would shift the lines. */
function withoutComments(text: string): string {
  const masked = text.replace(SLASHES_IN_WORD, (slashes) => "_".repeat(slashes.length));
  const scanner = createScanner(masked);
  let kept = "";
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const [start, end] = [scanner.getTokenOffset(), scanner.getPosition()];
    if (!masked.startsWith("//", start) && !masked.startsWith("/*", start)) continue;
    kept += text.slice(kept.length, start) + text.slice(start, end).replace(/./g, " ");
  }
  return kept + text.slice(kept.length);
}

/**
 * Turns the parser's nodes into values. An anchor's value is made once, and its aliases share it.
 * The library's `toJS` keeps no lines, and takes time in the square of the number of aliases.
 */
class Converter {
  readonly #limits: DocumentLimits;
  readonly #originOf: (node: unknown) => string;
  readonly #anchors = new Map<string, Anchored>();
  #count = 0;
  #deepest = 0;

  constructor(limits: DocumentLimits, originOf: (node: unknown) => string) {
    this.#limits = limits;
    this.#originOf = originOf;
  }

  convert(node: unknown, origin: string, depth: number): Located {
    if (isAlias(node)) {
      const anchored = this.#anchors.get(node.source);
      if (!anchored) throw refusal(origin, `*${node.source} names no value that ends before it`);
      this.#charge(anchored.count, depth + anchored.height, origin);
      return { value: anchored.value, origin };
    }
    const [countBefore, deepestBefore] = [this.#count, this.#deepest];
    this.#deepest = 0;
    this.#charge(1, depth, origin);
    const value = isNode(node) ? this.#valueOf(node, origin, depth) : null;
    if (isNode(node) && node.anchor) {
      const [count, height] = [this.#count - countBefore, this.#deepest - depth];
      this.#anchors.set(node.anchor, { value, count, height });
    }
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return { value, origin };
  }

  #charge(count: number, depth: number, origin: string): void {
    const { maxValues, maxDepth } = this.#limits;
    this.#count += count;
    this.#deepest = Math.max(this.#deepest, depth);
    if (this.#count > maxValues || depth > maxDepth) throw overLimit(origin, this.#limits);
  }

  #valueOf(node: Node, origin: string, depth: number): Value {
    if (isMap(node)) return this.#entriesOf(node, depth);
    if (isSeq(node)) {
      return node.items.map((item) => this.convert(item, this.#originOf(item), depth + 1));
    }
    if (!isScalar(node)) return null;
    const text = textOf(node, origin);
    return node.type === "PLAIN" && NO_VALUE.includes(text) ? null : text;
  }

  #entriesOf(map: YAMLMap, depth: number): Map<string, Located> {
    const merged = new Map<string, Located>();
    const own = new Map<string, Located>();
    for (const { key, value } of map.items) {
      const origin = this.#originOf(key);
      if (!isScalar(key))
        throw refusal(origin, "a key must be a word; is this an unfilled template?");
      const name = textOf(key, origin);
      if (own.has(name)) throw refusal(origin, `${name} stands twice; keys must be unique`);
      const entry = this.convert(value, origin, name === "<<" ? depth : depth + 1);
      if (name !== "<<") own.set(name, entry);
      else for (const each of mergedBy(entry)) merged.set(...each);
    }
    return new Map([...merged, ...own]);
  }
}

function textOf({ source = "" }: Scalar, origin: string): string {
  if (source.includes("\ufffd")) throw refusal(origin, "this line is not UTF-8; save it as that");
  if (source.length <= MAX_TEXT_LENGTH) return source;
  throw refusal(origin, `a value here passes the limit of ${MAX_TEXT_LENGTH} characters`);
}

/** What YAML's `<<` brings in. Of several maps, the first wins. */
function mergedBy(entry: Located): [string, Located][] {
  return (isList(entry.value) ? entry.value.toReversed() : [entry]).flatMap(({ value }) => {
    if (isKeyed(value)) return [...value];
    throw refusal(entry.origin, "<< takes keys and their values, as in <<: *name");
  });
}
