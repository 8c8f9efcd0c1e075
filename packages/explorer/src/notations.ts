/** What a slider's box shows, and what a person may type there. */

import { UsageError } from "@nvmeof/wire";

export interface Notation {
  /** The units that it is shown in, from the smallest, by how many of the first each is. */
  readonly units: Readonly<Record<string, number>>;
  /** Other ways to type a unit, in lower case. An empty one lets the unit be left out. */
  readonly spellings?: Readonly<Record<string, number>>;
  /** The word for 0, where that means no limit. */
  readonly zero?: string;
  readonly example: string;
}

const COUNT: Notation = { units: { "": 1 }, spellings: { k: 1e3, m: 1e6 }, example: "16" };

export const NOTATIONS = {
  count: COUNT,
  iops: {
    units: { IOPS: 1 },
    spellings: { "": 1, k: 1e3, kiops: 1e3, m: 1e6, miops: 1e6 },
    zero: "no limit",
    example: "20,000",
  },
  bytes: {
    units: { bytes: 1, KiB: 2 ** 10, MiB: 2 ** 20 },
    spellings: { "": 1, b: 1, k: 2 ** 10, kb: 2 ** 10, m: 2 ** 20, mb: 2 ** 20 },
    example: "8 KiB",
  },
  percent: { units: { "%": 1 }, spellings: { "": 1 }, example: "70%" },
  share: { units: { "%": 0.01 }, zero: "none", example: "0.1%" },
  metres: { units: { m: 1, km: 1e3 }, example: "80 km" },
  gbps: { units: { "Gb/s": 1 }, spellings: { "": 1, g: 1, gbps: 1, gbe: 1 }, example: "25 Gb/s" },
  gfc: { units: { GFC: 1 }, spellings: { "": 1, g: 1 }, example: "32 GFC" },
  microseconds: {
    units: { us: 1, ms: 1e3, s: 1e6 },
    spellings: { µs: 1, μs: 1 },
    zero: "none",
    example: "500 us",
  },
} satisfies Record<string, Notation>;

/** Takes off what a product of decimal fractions leaves in its last digits. */
const tidy = (value: number): number => Number(value.toPrecision(12));

export function textOf(value: number, { units, zero }: Notation): string {
  if (value === 0 && zero) return zero;
  const all = Object.entries(units);
  const [unit, size] = all.findLast(([, each]) => value >= each) ?? all[0]!;
  const digits = tidy(value / size).toLocaleString("en-US", { maximumFractionDigits: 12 });
  return /^\w/.test(unit) ? `${digits} ${unit}` : digits + unit;
}

/** A comma may only part thousands, so that "1,5 km" is refused, and not taken for 15 km. */
const TYPED = /^((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(\D*)$/;

export function valueOf(text: string, { units, spellings, zero, example }: Notation): number {
  const typed = text.trim().toLowerCase();
  if (typed === zero) return 0;
  const [, digits, unit = ""] = TYPED.exec(typed) ?? [];
  const sizes = Object.entries({ ...units, ...spellings });
  const size = sizes.find(([name]) => name.toLowerCase() === unit.replace(/\s/g, ""))?.[1];
  const amount = Number(digits?.replaceAll(",", ""));
  if (amount === 0 && unit === "") return 0;
  // Bytes a second are eight times the bits, so there the case of a letter counts.
  if (size === undefined || !Number.isFinite(amount) || text.includes("B/s"))
    throw new UsageError(`"${text}" is not understood; write it like ${example}`);
  return tidy(amount * size);
}
