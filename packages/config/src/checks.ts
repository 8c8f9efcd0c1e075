import { isUsableNqn, MAX_NQN_BYTES } from "@nvmeof/nvme";
import { didYouMean, isUuid, UsageError } from "@nvmeof/wire";

export function checkWhole(name: string, value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new UsageError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
}

/** What a slip in typing may join to an NQN, which is then shown to all, and protects no one. */
const SECRET = /(DHHC|NVMeTLSkey)-1:|[,=\s](file|env):/;

export function checkNqn(name: string, nqn: unknown): string {
  if (typeof nqn === "string" && SECRET.test(nqn)) {
    throw new UsageError(`${name} has a secret in it; give that under a key of its own`);
  }
  if (typeof nqn === "string" && isUsableNqn(nqn)) return nqn;
  throw new UsageError(`${name} must be 1 to ${MAX_NQN_BYTES} bytes of printable text`);
}

export const isUsableUuid = (uuid: string): boolean => isUuid(uuid) && /[1-9a-f]/i.test(uuid);

/** The bytes that a size such as `1.5g` stands for, or NaN if it is no size. */
export function bytesIn(size: number | string): number {
  const [, digits, unit = ""] =
    /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?)?b?$/i.exec(String(size).trim()) ?? [];
  return Number(digits) * 1024 ** (unit ? "kmgtp".indexOf(unit.toLowerCase()) + 1 : 0);
}

/** JSON may put a list or an object anywhere, and the checks of a value do not expect one. */
export function checkSingle(name: string, value: unknown): void {
  if (!(value instanceof Object)) return;
  throw new UsageError(`${name} must be a single value, not a list or an object`);
}

/** A mistyped option in plain JavaScript would otherwise be ignored without a word. */
export function checkKeys(what: string, given: unknown, known: readonly string[]): void {
  if (typeof given !== "object" || given === null)
    throw new UsageError(`expected an object, with keys such as ${known[0]!}`);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new UsageError(`unknown ${what} "${unknown}"; ${didYouMean(unknown, known)}`);
}

/** A size as users write it, in the largest unit that keeps it exact. */
export function writtenSize(bytes: number): string | number {
  const units = ["k", "m", "g", "t"];
  const power = units.findLastIndex((_, index) => bytes % 1024 ** (index + 1) === 0);
  return power < 0 || bytes === 0 ? bytes : `${bytes / 1024 ** (power + 1)}${units[power]!}`;
}
