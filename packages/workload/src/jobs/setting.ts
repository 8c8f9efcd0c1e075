import { nearest, UsageError } from "@nvmeof/wire";
import type { ReadIolog } from "../iolog/log-reading.js";

/** One option as the user wrote it. */
export interface Setting {
  /** As fio spells it, with any alias resolved. */
  readonly name: string;
  readonly value: string | undefined;
  /** `file:line`; absent on the command line. */
  readonly origin: string | undefined;
  /** Whether a space followed the `=`, which fio does not expect. */
  readonly spaced?: boolean;
}

export interface JobEnvironment {
  /** Absent where the jobs may not read them. */
  readonly variables?: Readonly<Record<string, string | undefined>>;
  readonly cpuCount: number;
  readonly pageBytes: number;
  readonly memoryMiB: number;
  /** Throws an Error whose message is the plain cause; reads at most `maxBytes` + 1 bytes. */
  readFile(path: string, maxBytes: number): Uint8Array;
  /** Absent where the jobs may not name a file to replay. */
  readonly readIolog?: ReadIolog;
}

const MAX_QUOTED_LENGTH = 60;

/** The user's text, made short and printable enough for a one-line message. */
export function excerpt(text: string): string {
  const short = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
  return short.replace(/\p{Cc}/gu, " ");
}

export const located = (origin: string | undefined, message: string): string =>
  origin === undefined ? message : `${origin}: ${message}`;

export function refusal(origin: string | undefined, message: string): UsageError {
  return new UsageError(located(origin, message), origin === undefined ? undefined : "bad-file");
}

export function refuse(job: { origin?: string; name: string }, problem: string): never {
  throw refusal(job.origin, `job ${job.name}: ${problem}`);
}

export const spelled = ({ name, value }: Setting): string =>
  value === undefined ? name : `${name}=${excerpt(value)}`;

/** What to add to a message about a word that is not one of `names`: nothing, if none is near. */
export function hintFor(word: string, names: readonly string[]): string {
  const match = nearest(word, names);
  return match === undefined ? "" : `; did you mean ${match}?`;
}

/** Drops surrounding spaces and one pair of quotes, straight or curly. */
export const unquoted = (text: string): string =>
  text
    .trim()
    .replace(/^["'“‘](.*)["'”’]$/, "$1")
    .trim();

export const isAbsolute = (path: string): boolean => /^([a-z]:)?[/\\]/i.test(path);
