import libraries from "./libraries.cjs";

/** The name that `word` most likely is a slip for, if any is close. */
export function nearest(word: string, names: Iterable<string>): string | undefined {
  const { distance: editDistance } = libraries.levenshtein();
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.ceil(word.length / 3)) + 1;
  for (const name of names) {
    if (Math.abs(name.length - word.length) >= bestDistance) continue;
    const distance = editDistance(word.toLowerCase(), name.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [name, distance];
  }
  return best;
}

/** The end of a message about a word that is not one of `names`. */
export function didYouMean(word: string, names: readonly string[]): string {
  const match = nearest(word, names);
  return match ? `did you mean ${match}?` : `use one of ${names.join(", ")}`;
}
