/** A list for a message, such as `a, b, c and 7 more`. */
export function firstFew(
  items: readonly (string | number)[],
  most: number,
  separator = ", ",
): string {
  const rest = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(separator) + rest;
}
