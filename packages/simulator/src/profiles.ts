import cpu from "./profiles/cpu.json" with { type: "json" };
import drives from "./profiles/drives.json" with { type: "json" };
import network from "./profiles/network.json" with { type: "json" };

/** Each figure in a profile has its unit, and its source or the word "assumed". */
type Figures = Record<string, { value: number; unit: string; source: string }>;
type Values<T> = { readonly [Name in keyof T]: number };

function mapValues<Key extends string, From, To>(
  record: Record<Key, From>,
  convert: (value: From) => To,
): Record<Key, To> {
  const entries = Object.entries<From>(record).map(([key, value]) => [key, convert(value)]);
  return Object.fromEntries(entries) as Record<Key, To>;
}

function valuesOf<T extends Figures>(figures: T): Values<T> {
  return mapValues(figures, ({ value }) => value) as Values<T>;
}

// The types come from the values: a declaration file that imported the JSON would not compile.
export const STACKS = mapValues(cpu.stacks, (stack) => valuesOf({ ...cpu.common, ...stack }));
export type StackProfile = (typeof STACKS)["kernel"];

export const DRIVES = mapValues(drives, valuesOf);
export type DriveProfile = (typeof DRIVES)["flash"];

export const PCIE = valuesOf(network.pcie);
export const FIBRE = valuesOf(network.fibre);
export const ETHERNET = valuesOf(network.ethernet);
export const TCP = valuesOf(network.tcp);
