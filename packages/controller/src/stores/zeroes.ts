/** Never written, so it costs no memory and any number of reads may borrow it. */
const ZEROES = new Uint8Array(1024 * 1024);

/** At most 1 MiB of them. */
export const zeroesOf = (length: number): Uint8Array => ZEROES.subarray(0, length);

/** Appends chunks of `length` zero bytes in all. */
export function appendZeroes(chunks: Uint8Array[], length: number): Uint8Array[] {
  for (let left = length; left > 0; left -= ZEROES.length) chunks.push(zeroesOf(left));
  return chunks;
}

export function isAllZeroes(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at += ZEROES.length) {
    const part = bytes.subarray(at, at + ZEROES.length);
    if (Buffer.compare(part, zeroesOf(part.length)) !== 0) return false;
  }
  return true;
}
