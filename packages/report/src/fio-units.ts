const PREFIXES = ["", "k", "M", "G", "T", "P"];
const FIGURES = 4;

/** A quantity in the width that fio gives it: up to 9999 as it is, then 10.0k, 100k, 1000k. */
function scaled(value: number, base: number, prefixOf: (power: number) => string): string {
  let power = 0;
  let amount = Math.floor(value);
  while (Math.floor(amount) >= 10 ** FIGURES && power < PREFIXES.length - 1) {
    amount /= base;
    power++;
  }
  const wholeDigits = String(Math.floor(amount)).length;
  const decimals = power === 0 ? 0 : Math.max(0, FIGURES - 1 - wholeDigits);
  return amount.toFixed(decimals) + prefixOf(power);
}

export const formatCount = (count: number): string =>
  scaled(count, 1000, (power) => PREFIXES[power]!);

/** In KiB, MiB and so on if `base` is 1024, or else in kB and MB. */
export function formatBytes(bytes: number, base: number): string {
  return scaled(bytes, base, (power) => {
    const prefix = PREFIXES[power]!;
    return base === 1024 && power > 0 ? `${prefix.toUpperCase()}iB` : `${prefix}B`;
  });
}
