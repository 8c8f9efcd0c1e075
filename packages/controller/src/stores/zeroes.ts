/** Never written, so it costs no memory and any number of reads may borrow it. */
const ZEROES = new Uint8Array(1024 * 1024);

/** Appends chunks of `length` zero bytes in all. */
export function appendZeroes(chunks: Uint8Array[], length: number): Uint8Array[] {
  for (let left = length; left > 0; left -= ZEROES.length) chunks.push(ZEROES.subarray(0, left));
  return chunks;
}

export function isAllZeroes(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at += ZEROES.length) {
    const part = bytes.subarray(at, at + ZEROES.length);
    if (Buffer.compare(part, ZEROES.subarray(0, part.length)) !== 0) return false;
  }
  return true;
}
