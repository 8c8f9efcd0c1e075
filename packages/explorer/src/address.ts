/**
 * All that a person has chosen on the page. It stands after the # of the page's URL, and holds only
 * what differs from the starting point. An address is never changed: each function gives a new one.
 */
export type Address = URLSearchParams;

/** These choose the starting point, and the other keys change it. */
export const STARTING_KEYS = ["preset", "jobs", "scenario", "baseline"];

/** Each names a part of the network. A part that the starting point fails can be restored later. */
export const EVENT_KEYS = ["restore", "fail"];

export type Entry = readonly [key: string, text: string];

export const addressOf = (entries: Iterable<Entry>): Address =>
  new URLSearchParams([...entries].map(([key, text]) => [key, text]));

export const keeping = (address: Address, test: (key: string, text: string) => boolean): Address =>
  addressOf([...address].filter(([key, text]) => test(key, text)));

export const without = (address: Address, key: string, text?: string): Address =>
  keeping(address, (each, value) => each !== key || (text !== undefined && value !== text));

export const adding = (address: Address, key: string, text: string): Address =>
  addressOf([...without(address, key, text), [key, text]]);

export const setting = (address: Address, key: string, text: string): Address =>
  adding(without(address, key), key, text);

/** What stays when other hardware is chosen. The changes were made to the old, and go with it. */
export const forOtherHardware = (address: Address): Address =>
  keeping(address, (key) => ["jobs", "baseline", "transports", "pin"].includes(key));
