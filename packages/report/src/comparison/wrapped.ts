import wrapAnsi from "wrap-ansi";
import { printableLine } from "../printable.js";

/** Stands in for a space at which no line may break. */
const GLUE = "\u00a0";
const AFTER_FIGURE = /(?<=\b\d+[KMBG]?) (?=\p{L})|(?<=\bseed) (?=\d)/gu;

/** Lines of at most `width` columns, with each figure beside what it counts. All but the first are indented. */
export function wrapped(text: string, width: number, indent = ""): string[] {
  const glued = printableLine(text).replace(AFTER_FIGURE, GLUE);
  return wrapAnsi(glued, width - indent.length, { hard: true })
    .replaceAll(GLUE, " ")
    .split("\n")
    .map((line, index) => (index > 0 ? indent + line : line));
}
