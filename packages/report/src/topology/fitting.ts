/** Fits text into a width. SVG neither wraps nor clips it, and no browser is at hand to measure it. */

/** Widths in ems, a little generous for the usual sans-serif fonts. */
function emsOf(character: string): number {
  if (/[ijl.,:;'| ]/.test(character)) return 0.31;
  if (/[frt"()/-]/.test(character)) return 0.41;
  if (/[mwMW%@]/.test(character)) return 0.97;
  if (/[a-z\d_×]/.test(character)) return 0.61;
  return character <= "\u024f" ? 0.75 : 1.1;
}

export const widthOf = (text: string, size: number): number =>
  size * Array.from(text, emsOf).reduce((sum, ems) => sum + ems, 0);

/** With an ellipsis in place of what does not fit. */
export function clipped(text: string, size: number, width: number): string {
  if (widthOf(text, size) <= width) return text;
  let left = width - size;
  const kept = Array.from(text).filter((character) => (left -= size * emsOf(character)) >= 0);
  return `${kept.join("")}…`;
}

/** Breaks at spaces. The last of `maxLines` takes all the rest, and is clipped. */
export function wrapped(text: string, size: number, width: number, maxLines: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    const joined = `${last ?? ""} ${word}`;
    const staysOnLine = lines.length === maxLines || widthOf(joined, size) <= width;
    if (last !== undefined && staysOnLine) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines.map((line) => clipped(line, size, width));
}
