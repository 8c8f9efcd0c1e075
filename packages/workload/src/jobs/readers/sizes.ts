import type { Amount, IoSizes } from "../job.js";
import type { Value } from "../value.js";
import { halvesOf, sharesOf } from "./shares.js";

export function readSizeRange(value: Value, text: string): IoSizes {
  const [minBytes, highBytes] = value.range((end) => value.bytes(end, 1), text);
  return { minBytes, maxBytes: highBytes - (highBytes % minBytes) };
}

export function readBlockSize(value: Value, text: string): IoSizes {
  const sizes = readSizeRange(value, text);
  if (sizes.minBytes !== sizes.maxBytes) {
    value.note("is taken as a range; fio would read the first size and write the second");
  }
  return sizes;
}

export function readSplit(value: Value, text: string): IoSizes {
  const [written, percents] = halvesOf(text);
  const split = sharesOf(value, percents, "sizes with percentages, such as 4k/70:64k/30")
    .map((share, index) => ({ bytes: value.bytes(written[index], 1), share }))
    .filter(({ share }) => share > 0);
  const sizes = split.map(({ bytes }) => bytes);
  return { minBytes: Math.min(...sizes), maxBytes: Math.max(...sizes), split };
}

/** A size or an offset, which may be a number of zones, as in `4z`. */
export function readAmount(value: Value): Amount {
  if (!/^\d+z$/.test(value.text)) return value.amount();
  return { zones: value.count(0, Infinity, value.text.slice(0, -1)) };
}

/** To fio, a size of zero is no size. */
export function readSize(value: Value): Amount | undefined {
  const amount = readAmount(value);
  return Object.values(amount)[0] === 0 ? undefined : amount;
}

export function readFileSize(value: Value): number {
  if (!/^[\w.]+[-:][\w.]+$/.test(value.text) || value.hasKeyword) return value.bytes();
  const [low, high] = value.range((end) => value.bytes(end));
  const mean = Math.floor((low + high) / 2);
  value.note(`gives each file the mean, ${mean} bytes; fio would draw a size for each`);
  return mean;
}
