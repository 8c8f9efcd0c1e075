/** In the order of their first members. Keys are the same if their JSON is. */
export function groupedBy<T>(
  items: readonly T[],
  keyOf: (item: T, index: number) => unknown,
): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const [index, item] of items.entries()) {
    const key = JSON.stringify(keyOf(item, index));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}
