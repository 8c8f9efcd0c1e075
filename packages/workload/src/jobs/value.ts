import { NS_PER_MS, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { evaluate, isArithmetic } from "./arithmetic.js";
import { type Amount, perDirection, type PerDirection } from "./job.js";
import {
  excerpt,
  hintFor,
  type JobEnvironment,
  located,
  refusal,
  type Setting,
  spelled,
  unquoted,
} from "./setting.js";

const MAX_VALUE_LENGTH = 4096;
const KEYWORD = /\$(ncpus|pagesize|mb_memory)\b/gi;
const SIZE = /^(0x[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e\d+)?)\s*(?:([kmgtp])(i?))?(b|bytes?)?$/;
const SIZE_AS_FIO_READS_IT = /^(0x[\da-f]+|\d+([kmgtp]i?)?b?)$/;
const TIME_TERM = /(\d+(?:\.\d*)?|\.\d+)\s*([a-zµ]*)\s*/gy;
const TIME_AS_FIO_READS_IT = /^\d+([um]s|[um]sec|[smhd])?$/;

const TIME_UNITS_NS: readonly (readonly [RegExp, number])[] = [
  [/^(ns|nsecs?|nanoseconds?)$/, 1],
  [/^([uµ]s|usecs?|microseconds?)$/, NS_PER_US],
  [/^(ms|msecs?|milliseconds?)$/, NS_PER_MS],
  [/^(s|secs?|seconds?)$/, NS_PER_S],
  [/^(m|mins?|minutes?)$/, 60 * NS_PER_S],
  [/^(h|hrs?|hours?)$/, 3600 * NS_PER_S],
  [/^(d|days?)$/, 86400 * NS_PER_S],
];

/** A time such as 30, 500ms or 1m30s; `NaN` for anything else. */
export function durationNsOf(text: string, defaultUnitNs = NS_PER_S): number {
  const terms = [...text.toLowerCase().matchAll(TIME_TERM)];
  if (terms.map(([term]) => term).join("") !== text.toLowerCase()) return NaN;
  let totalNs = 0;
  for (const [, digits, unit = ""] of terms) {
    const unitNs =
      unit === "" && terms.length === 1
        ? defaultUnitNs
        : TIME_UNITS_NS.find(([names]) => names.test(unit))?.[1];
    totalNs += Number(digits) * (unitNs ?? NaN);
  }
  return totalNs;
}

/**
 * One option's value, with variables expanded, read as whichever type the option has.
 * The readers take a part of the value, for options that hold a list; by default, all of it.
 */
export class Value {
  /** For names, which keep their letter case. */
  readonly verbatim: string;
  /** For numbers and keywords. */
  readonly text: string;
  /** For patterns, in which quotes have a meaning. */
  readonly withQuotes: string;
  /** Whether it has one of fio's keywords, such as `$ncpus`, which make it arithmetic. */
  readonly hasKeyword: boolean;
  readonly #setting: Setting;
  readonly #kbBase: number;
  readonly #notes: Set<string>;

  constructor(setting: Setting, kbBase: number, environment: JobEnvironment, notes: Set<string>) {
    this.#setting = setting;
    this.#kbBase = kbBase;
    this.#notes = notes;
    if ((setting.value?.length ?? 0) > MAX_VALUE_LENGTH) {
      this.fail(`a value may have at most ${MAX_VALUE_LENGTH} characters`);
    }
    const withVariables = this.#expandVariables(setting.value ?? "", environment);
    const keywords: Record<string, number> = {
      ncpus: environment.cpuCount,
      pagesize: environment.pageBytes,
      mb_memory: environment.memoryMiB,
    };
    const expanded = withVariables.replace(KEYWORD, (_, word: string) =>
      String(keywords[word.toLowerCase()]),
    );
    this.hasKeyword = expanded !== withVariables;
    this.withQuotes = expanded.replace(/\s\/\/[^"]*$/, "").trim();
    this.verbatim = unquoted(expanded);
    this.text = this.verbatim
      .replace(/\s\/\/.*/, "")
      .trim()
      .toLowerCase();
  }

  fail(problem: string): never {
    throw refusal(this.#setting.origin, `${spelled(this.#setting)}: ${problem}`);
  }

  note(remark: string): void {
    this.#notes.add(located(this.#setting.origin, `${spelled(this.#setting)} ${remark}`));
  }

  get origin(): string | undefined {
    return this.#setting.origin;
  }

  name(): string {
    return this.verbatim === "" ? this.fail("a name must follow the =") : this.verbatim;
  }

  flag(): boolean {
    if (this.#setting.value === undefined || /^(1|true|yes|on)$/.test(this.text)) return true;
    return /^(0|false|no|off)$/.test(this.text) ? false : this.fail("expected 0 or 1");
  }

  choice<T extends string>(choices: readonly T[], text = this.text): T {
    const chosen = choices.find((choice) => choice === text);
    if (chosen !== undefined) return chosen;
    const hint = text === "" ? "" : hintFor(text, choices);
    return this.fail(hint ? `no such value${hint}` : `expected one of ${choices.join(", ")}`);
  }

  /** A size that may be negative. */
  signedBytes(text = this.text): number {
    const value = this.#calculate(text, (operand) => this.#size(operand));
    if (Number.isNaN(value)) this.fail("expected a number, such as 512, 4k or 1g");
    if (Math.abs(value) > 2 ** 53) this.fail("too large; the limit is 2^53");
    return Math.trunc(value);
  }

  bytes(text = this.text, min = 0): number {
    const value = this.signedBytes(text);
    return value < min ? this.fail(`must be at least ${min}`) : value;
  }

  count(min = 0, max = Infinity, text = this.text): number {
    if (/^\d*\.\d*[1-9]\d*$/.test(text)) this.fail("expected a whole number");
    const value = this.bytes(text, min);
    if (value > max) this.fail(`must be at most ${max}`);
    if (/^\d+[kmg]$/.test(text) && this.#kbBase === 1024) {
      this.note(`counts in units of 1024, as in fio: ${text} is ${value}`);
    }
    return value;
  }

  /** fio's seeds have 64 bits, which is more than a number holds. */
  seed(): number {
    if (!/^(\d+|0x[\da-f]+)$/.test(this.text)) return this.bytes();
    return Number(BigInt.asUintN(53, BigInt(this.text)));
  }

  percent(text = this.text): number {
    if (text.endsWith("%")) this.#notePlainMeaning(text);
    return this.count(0, 100, text.replace(/\s*%$/, ""));
  }

  amount(): Amount {
    const percent = /^(\d+(\.\d+)?)\s*%$/.exec(this.text);
    if (!percent) return { bytes: this.bytes() };
    if (!/^\d+%$/.test(this.text)) this.#notePlainMeaning(`${percent[1]!}%`);
    return { percent: Number(percent[1]) };
  }

  /** A number that may have a fraction, and has no unit. */
  decimal(min: number, max: number, text = this.text): number {
    const value = /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : NaN;
    return value >= min && value <= max
      ? value
      : this.fail(`expected a number from ${min} to ${max}`);
  }

  /** A time, which is in `bareUnitNs` if it has no unit. */
  durationNs(text = this.text, bareUnitNs = NS_PER_S): number {
    const inMicroseconds = bareUnitNs === NS_PER_S && text.startsWith("(") && !this.hasKeyword;
    if (inMicroseconds) this.note("is in microseconds, by fio's rule for times in parentheses");
    // Operands are in the default unit, so that a bare factor stays a plain number.
    const unitNs = inMicroseconds ? NS_PER_US : bareUnitNs;
    const value = unitNs * this.#calculate(text, (operand) => this.#time(operand, unitNs) / unitNs);
    if (!Number.isFinite(value) || value < 0) this.fail("expected a time, such as 30, 500ms or 2m");
    return Math.round(value);
  }

  /** For the options that fio counts in milliseconds, and to which it allows no unit. */
  millisecondsNs(minMs = 0): number {
    if (!/s(ec)?$/.test(this.text)) return this.count(minMs) * NS_PER_MS;
    const ms = Math.round(this.durationNs() / NS_PER_MS);
    if (ms < minMs) this.fail(`must be at least ${minMs} ms`);
    if (TIME_AS_FIO_READS_IT.test(this.text)) this.#notePlainMeaning(`${ms} ms`);
    return ms * NS_PER_MS;
  }

  /** Reads `low-high` or `low:high`, in either order; a single value is both ends. */
  range(read: (end: string) => number, text = this.text): [low: number, high: number] {
    const ends = text.startsWith("(") ? [text] : text.split(/\s*[-:]\s*/);
    if (ends.length > 2) this.fail("expected one value, or a range written as low-high");
    const numbers = ends.map(read);
    return [Math.min(...numbers), Math.max(...numbers)];
  }

  /** Reads `read,write,trim`. An empty part keeps what it had; the last part serves the rest. */
  perDirection<T>(before: PerDirection<T>, parse: (text: string) => T): PerDirection<T> {
    const parts = this.text.split(",").map((part) => part.trim());
    if (parts.length > 3) this.fail("expected at most three values: for read, write and trim");
    if (parts.every((part) => part === "")) this.fail("a value must follow the =");
    if (/^\d{1,3},0\d\d(,\d{3})?$/.test(this.text)) {
      this.fail("a comma separates read from write here; write the number without it");
    }
    return perDirection((direction) => {
      const part = parts[direction] ?? parts.at(-1)!;
      return part === "" ? before[direction] : parse(part);
    });
  }

  #expandVariables(text: string, { variables }: JobEnvironment): string {
    return text.replace(/\$\{([^}]*)\}/g, (_, reference: string) => {
      const [name = "", fallback] = reference.trim().split(/:-(.*)/);
      const value = variables && Object.hasOwn(variables, name) ? variables[name] : undefined;
      if (value) return value;
      if (fallback === undefined) {
        const problem = variables ? "is not set" : "cannot be read from this file; write its value";
        return value ?? this.fail(`the environment variable ${excerpt(name)} ${problem}`);
      }
      this.note("falls back on its default, which fio would not do");
      return fallback;
    });
  }

  #calculate(text: string, operand: (text: string) => number): number {
    const variable = /^\$(\w+)/.exec(text);
    if (variable) this.fail("a variable is written with braces, as ${NAME}");
    const value = evaluate(text, operand);
    if (isArithmetic(text) && !this.hasKeyword && !text.startsWith("(")) {
      this.note("is worked out as arithmetic; fio would read only the first number");
    }
    return value;
  }

  #size(text: string): number {
    const [, digits, prefix, binary, unit] = SIZE.exec(text) ?? [];
    if (digits === undefined) return NaN;
    let base = binary ? 1024 : this.#kbBase;
    const swapped = Boolean(binary && unit) && this.#kbBase === 1024;
    if (swapped) base = 1000;
    const value = Number(digits) * base ** (prefix ? "kmgtp".indexOf(prefix) + 1 : 0);

    if (swapped) {
      this.note(`is ${value} by fio's rule that KiB, MiB and GiB are powers of 1000`);
    } else if (
      !SIZE_AS_FIO_READS_IT.test(text) ||
      (prefix && this.#setting.spaced) ||
      (binary && !unit && this.#kbBase === 1000)
    ) {
      this.#notePlainMeaning(String(Math.trunc(value)));
    }
    return value;
  }

  #time(text: string, defaultUnitNs: number): number {
    const totalNs = durationNsOf(text, defaultUnitNs);
    if (!TIME_AS_FIO_READS_IT.test(text) || (this.#setting.spaced && /\D/.test(text))) {
      this.#notePlainMeaning(`${totalNs / NS_PER_S} s`);
    }
    return totalNs;
  }

  #notePlainMeaning(meaning: string): void {
    const cause = this.#setting.spaced ? " after a space" : "";
    this.note(`is taken as ${meaning}; fio would misread it${cause}`);
  }
}
