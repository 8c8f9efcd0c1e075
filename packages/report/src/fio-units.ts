const PREFIXES = ["", "k", "M", "G", "T", "P"];

/** Fits a quantity in `width` characters as fio does. With 4: 9999, then 10.0k, 100k, 1000k. */
function scaled(value: number, base: number, width: number): [digits: string, prefix: string] {
  let power = 0;
  let amount = Math.floor(value);
  while (amount >= 10 ** width && power < PREFIXES.length - 1) {
    amount /= base;
    power++;
  }
  const wholeDigits = String(Math.floor(amount)).length;
  const decimals = power === 0 ? 0 : Math.max(0, width - 1 - wholeDigits);
  return [amount.toFixed(decimals), PREFIXES[power]!];
}

export const formatCount = (count: number, width = 4): string =>
  scaled(count, 1000, width).join("");

/** In KiB, MiB and so on if `base` is 1024, or else in kB and MB. */
export function formatBytes(bytes: number, base: number): string {
  const [digits, prefix] = scaled(bytes, base, 4);
  return `${digits}${base === 1024 && prefix ? `${prefix.toUpperCase()}i` : prefix}B`;
}
