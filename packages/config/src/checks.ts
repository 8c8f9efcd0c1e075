import { isUsableNqn, MAX_NQN_BYTES } from "@nvmeof/nvme";
import { didYouMean, isUuid, UsageError } from "@nvmeof/wire";

/** A number of bytes, or text such as `512`, `4k` or `1.5g`, in powers of 1024. */
export type Size = number | string;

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

export function checkUuid(name: string, uuid: string): string {
  if (isUuid(uuid) && /[1-9a-f]/i.test(uuid)) return uuid.toLowerCase();
  throw new UsageError(`${name} must be a UUID that is not all zeroes, not "${uuid}"`);
}

export function parseSize(name: string, size: Size): number {
  const [, digits, unit = ""] =
    /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?)?b?$/i.exec(String(size).trim()) ?? [];
  const bytes = Number(digits) * 1024 ** (unit ? "kmgtp".indexOf(unit.toLowerCase()) + 1 : 0);
  if (Number.isSafeInteger(bytes)) return bytes;
  throw new UsageError(
    `${name} must be whole bytes below 8 PiB, such as 512m or 1g, not "${size}"`,
  );
}

/** A mistyped option in plain JavaScript would otherwise be ignored without a word. */
export function checkKeys(what: string, given: object, known: readonly string[]): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new UsageError(`unknown ${what} "${unknown}"; ${didYouMean(unknown, known)}`);
}
