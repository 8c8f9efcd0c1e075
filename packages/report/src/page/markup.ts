import { printableLine } from "../printable.js";

/** HTML or SVG. Only `tag` makes it, so a user's text can never be mistaken for it. */
export interface Markup {
  readonly source: string;
}

export type Content = Markup | string | false | undefined | readonly Content[];
type Attributes = Readonly<Record<string, string | number | undefined>>;

const escaped = (text: string): string =>
  printableLine(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function sourceOf(content: Content): string {
  if (typeof content === "string") return escaped(content);
  if (!content) return "";
  return "source" in content ? content.source : content.map(sourceOf).join("");
}

export function tag(name: string, attributes: Attributes = {}, ...content: Content[]): Markup {
  const pairs = Object.entries(attributes).map(([key, value]) => {
    if (value === undefined) return "";
    return ` ${key}="${typeof value === "number" ? Number(value.toFixed(1)) : escaped(value)}"`;
  });
  const start = `<${name}${pairs.join("")}>`;
  // HTML's `input` has no content and no end tag.
  return { source: name === "input" ? start : `${start}${sourceOf(content)}</${name}>` };
}

export const definitions = (entries: readonly (readonly [name: string, text: Content])[]): Markup =>
  tag(
    "dl",
    {},
    entries.map(([name, text]) => [tag("dt", {}, name), tag("dd", {}, text)]),
  );
