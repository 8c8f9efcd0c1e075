import { printableJson } from "@nvmeof/wire";

/** Text may quote a peer, who must not be able to steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, "?");
}

/** The same, for text that must not add a line either. */
export function printableLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]/gu, "?");
}

/** A name that a peer chose, in quotes if it could pass for more words or more lines than one. */
export function asOneWord(name: string): string {
  return /^[!#-~]+$/.test(name) ? name : printableJson(name);
}
