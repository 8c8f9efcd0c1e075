import type { Draft } from "../draft.js";
import type { Pattern } from "../job.js";
import type { Value } from "../value.js";

const VERIFY_METHODS = (
  "crc32c crc32c-intel crc32 crc64 crc16 crc7 md5 sha1 sha256 sha512 xxhash meta " +
  "sha3-224 sha3-256 sha3-384 sha3-512"
).split(" ");

/** A string, hexadecimal digits, a decimal number or the offset. A 0 before an x starts the next. */
const PATTERN_PIECE = /["“]([^"”]*)["”]|0x((?:(?!0x)[\da-f])+)|(-?(?:(?!0x)\d)+)|%o/giy;
export const OFFSET_BYTES = 8;

export function readVerify(value: Value): Draft["verifyMethod"] {
  const method = value.choice([...VERIFY_METHODS, "pattern", "pattern_hdr", "null", "0"]);
  if (method === "pattern" || method === "pattern_hdr") return method;
  return method === "0" ? "off" : method === "null" ? "pretend" : "on";
}

/** As few bytes as hold the number, the lowest first. */
function bytesOfDecimal(value: Value, digits: string): number[] {
  const number = Number(digits);
  if (number !== (number | 0)) value.fail("a decimal pattern must fit 32 bits; use 0x for more");
  const bytes = [number & 0xff];
  for (let rest = number >>> 8; rest > 0; rest >>>= 8) bytes.push(rest & 0xff);
  return bytes;
}

function bytesOfHex(digits: string): number[] {
  const pairs = (digits.length % 2 === 0 ? digits : `0${digits}`).match(/../g)!;
  return pairs.map((pair) => parseInt(pair, 16));
}

export function readPattern(value: Value): Pattern {
  const text = value.withQuotes;
  if (text.startsWith("'")) value.fail("a job cannot read a pattern from a file; write it out");
  const pieces = [...text.matchAll(PATTERN_PIECE)];
  const bytes: number[] = [];
  const offsetsAt: number[] = [];
  for (const [, string, hex, decimal] of pieces) {
    if (string !== undefined) bytes.push(...new TextEncoder().encode(string));
    else if (hex !== undefined) bytes.push(...bytesOfHex(hex));
    else if (decimal !== undefined) bytes.push(...bytesOfDecimal(value, decimal));
    else offsetsAt.push(bytes.push(...Array<number>(OFFSET_BYTES).fill(0)) - OFFSET_BYTES);
  }
  if (bytes.length === 0 || pieces.map(([piece]) => piece).join("") !== text) {
    value.fail('expected a pattern such as 0xdeadbeef, "text", 255 or %o');
  }
  return { bytes, offsetsAt };
}
