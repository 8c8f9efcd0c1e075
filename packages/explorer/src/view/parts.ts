/** Small pieces that several parts of the page use. */

import { type Content, type Markup, tag } from "@nvmeof/report/page";
import type { Address } from "../address.js";
import type { Form } from "../exploration.js";

/** A message of the library's, which names an option in backticks, as a sentence of the page. */
export const sentenceOf = (message: string): string =>
  message.replaceAll("`", "").replace(/(?<![.?])$/, ".");

/** The page goes to `address` when this is pressed. */
export const button = (address: Address, text: string, name?: string): Markup =>
  tag("button", { type: "button", "data-address": address.toString(), "aria-label": name }, text);

export function mistakeAt(key: string, { mistakes }: Form): Content {
  const message = mistakes.get(key);
  return (
    message !== undefined &&
    tag("p", { id: `mistake-${key}`, class: "mistake", role: "alert" }, sentenceOf(message))
  );
}

/** A list whose items each go to an address. */
export function menu(
  attributes: Parameters<typeof tag>[1],
  items: readonly { text: string; address: Address; isChosen: boolean }[],
): Markup {
  const options = items.map(({ text, address, isChosen }) =>
    tag("option", { "data-address": address.toString(), selected: flag(isChosen) }, text),
  );
  return tag("select", attributes, options);
}

/** The value of an attribute that counts by being there. */
export const flag = (isSet: boolean): "" | undefined => (isSet ? "" : undefined);
