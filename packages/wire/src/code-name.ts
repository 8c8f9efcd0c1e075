/** The name that a table of constants has for `code`, as lower-case words. */
export function wordsFor(
  table: Readonly<Record<string, number>>,
  code: number,
): string | undefined {
  const name = Object.keys(table).find((each) => table[each] === code);
  return name?.replace(/[A-Z]/g, " $&").toLowerCase();
}
