/** 0 if there are none. A sweep has too many figures to spread into `Math.max`. */
export const greatestOf = (values: readonly number[]): number =>
  values.reduce((most, value) => Math.max(most, value), 0);

/** The first and the last, or the only one. */
export const endsOf = <T>(items: readonly T[]): T[] =>
  items.filter((_, index) => index === 0 || index === items.length - 1);
