/** Finds the control that a mistake belongs to. */

import { NvmeofError } from "@nvmeof/wire";
import { type Address, addressOf, type Entry, EVENT_KEYS, STARTING_KEYS } from "./address.js";

/** Messages, by the key of the address that each belongs to. */
export type Mistakes = ReadonlyMap<string, string>;

/** Events come last, as the other keys decide which parts there are to fail. */
function rankOf([key]: Entry): number {
  if (STARTING_KEYS.includes(key)) return STARTING_KEYS.indexOf(key);
  return STARTING_KEYS.length + 1 + EVENT_KEYS.indexOf(key);
}

/**
 * Reads as much of an address as can be read. Where two settings clash, the one that was changed
 * last is to blame. It throws only if nothing in the address is at fault.
 */
export function readAround<Result>(
  address: Address,
  read: (address: Address) => Result,
): { result: Result; mistakes: Mistakes } {
  const attempt = (entries: readonly Entry[]): Result | NvmeofError => {
    try {
      return read(addressOf(entries));
    } catch (error) {
      if (error instanceof NvmeofError) return error;
      throw error;
    }
  };
  const entries = [...address].sort((a, b) => rankOf(a) - rankOf(b));
  const mistakes = new Map<string, string>();
  const whole = attempt(entries);
  if (!(whole instanceof NvmeofError)) return { result: whole, mistakes };

  let sound: Entry[] = [];
  for (const key of new Set(entries.map(([each]) => each))) {
    const more = [...sound, ...entries.filter(([each]) => each === key)];
    const outcome = attempt(more);
    if (outcome instanceof NvmeofError) mistakes.set(key, outcome.message);
    else sound = more;
  }
  return { result: read(addressOf(sound)), mistakes };
}
