/** Fits text into a width. SVG neither wraps nor clips it, and no browser is at hand to measure it. */

import { printableLine } from "../printable.js";

export const FONT_SIZE = 12;

const lettersOf = (text: string): string[] => text.match(/\P{M}\p{M}*/gu) ?? [];

/** Widths in ems, a little generous for the usual sans-serif fonts. */
function emsOf(character: string): number {
  if (/[ijl.,:;'| ]/.test(character)) return 0.31;
  if (/[frt"()/-]/.test(character)) return 0.41;
  if (/[mwMW%@]/.test(character)) return 0.97;
  if (/[a-z\d_×]/.test(character)) return 0.61;
  return character <= "\u024f" ? 0.75 : 1.1;
}

export const widthOf = (text: string, size = FONT_SIZE): number =>
  size * Array.from(text, emsOf).reduce((sum, ems) => sum + ems, 0);

/** As many of the first `letters` as fit. */
function leading(letters: readonly string[], width: number, size: number): string[] {
  let used = 0;
  return letters.filter((letter) => (used += widthOf(letter, size)) <= width);
}

/** Cut in the middle, because names that are alike tend to differ at their ends. */
export function shortened(text: string, width: number, size = FONT_SIZE): string {
  if (widthOf(text, size) <= width) return printableLine(text);
  const letters = lettersOf(printableLine(text));
  const half = (width - size) / 2;
  const end = leading(letters.toReversed(), half, size).reverse();
  return `${leading(letters, half, size).join("")}…${end.join("")}`;
}

/** Broken after a space or a dash where there is one. The last line is shortened if it must be. */
export function wrapped(text: string, width: number, maxLines: number, size = FONT_SIZE): string[] {
  if (maxLines === 1 || widthOf(text, size) <= width) return [shortened(text, width, size)];
  const full = leading(lettersOf(printableLine(text)), width, size).join("");
  const line = /^.{4,}[ _-]/u.exec(full)?.[0] ?? full;
  return [line.trimEnd(), ...wrapped(text.slice(line.length), width, maxLines - 1, size)];
}
