/** The page's address, which the browser's history keeps. */

export const address = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

/** The key that the last step of the history changed. */
let lastKey: string | undefined;
addEventListener("popstate", () => (lastKey = undefined));

/** The changes that one control makes in a row, as in a drag, are one step of the history. */
export function go(next: URLSearchParams | string, key?: string): void {
  const url = new URL(location.href);
  url.hash = next.toString();
  history[key !== undefined && key === lastKey ? "replaceState" : "pushState"](null, "", url);
  lastKey = key;
  dispatchEvent(new Event("hashchange"));
}

/** The key moves to the end, which tells the server what was changed last. */
export function change(key: string, texts: readonly string[]): void {
  const next = address();
  next.delete(key);
  for (const text of texts) next.append(key, text);
  go(next, key);
}
