import type { ComparisonRow, ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { endsOf } from "./lists.js";
import { quantityOf } from "./units.js";

// Making a format takes far longer than using it, and a sweep's tables have a great many figures.
const FIXED: Intl.NumberFormat[] = [];
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export function number(value: number, decimals = 0): string {
  FIXED[decimals] ??= new Intl.NumberFormat("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
  return FIXED[decimals].format(value);
}

/** As precisely as a model can mean it. */
export const compact = (value: number): string => COMPACT.format(value);

const EVEN = new Intl.NumberFormat("en-US", {
  notation: "compact",
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

/** For a column, where "10K" among "12.8K" and "11.3K" would leave the figures ragged. */
export const compactCell = (value: number): string => (value === 0 ? "0" : EVEN.format(value));

export const percent = (share: number): string =>
  `${number(share * 100, share > 0 && share < 0.0095 ? 1 : 0)}%`;

/** With a sign, unless it rounds to nothing. */
export function signed(value: number, decimals: number): string {
  const digits = number(Math.abs(value), decimals);
  return /[1-9]/.test(digits) ? `${value < 0 ? "-" : "+"}${digits}` : digits;
}

export function listed(items: readonly string[], link: "and" | "or" = "and"): string {
  if (items.length < 2) return items.join();
  return `${items.slice(0, -1).join(", ")} ${link} ${items.at(-1)!}`;
}

/** A longer list than this would bury its sentence. */
export const MAX_NAMED = 6;

/** Lists the first few, and counts the others. */
export function someOf(items: readonly string[], link?: "and" | "or"): string {
  const more = items.length - (MAX_NAMED - 1);
  return listed(more > 1 ? [...items.slice(0, MAX_NAMED - 1), `${more} more`] : items, link);
}

/** From the least to the greatest, such as "9% to 13%", or just one if the two read alike. */
export const rangeText = (values: readonly number[], spelling: (value: number) => string): string =>
  [...new Set(endsOf(values.toSorted((a, b) => a - b)).map(spelling))].join(" to ");

/** Joins the words that are not empty. */
export const phrase = (...words: string[]): string => words.filter(Boolean).join(" ");

export const labelsOf = (rows: readonly { label: string }[]): string =>
  listed([...new Set(rows.map(({ label }) => label))]);

export const someLabelsOf = (rows: readonly { label: string }[]): string =>
  someOf([...new Set(rows.map(({ label }) => label))]);

/** A point, or any other settings, as they are typed. */
export const pointText = (point: ComparisonRow["point"]): string =>
  Object.entries(point)
    .map(([key, value]) => `${key}=${String(value)}`)
    .join(" ");

/** A point as the first columns of a table. */
export const pointCells = (
  point: ComparisonRow["point"],
): { headings: string[]; cells: string[] } => ({
  headings: Object.keys(point).map((key) => quantityOf(key).name),
  cells: Object.entries(point).map(([key, value]) => quantityOf(key).text(value)),
});

/** A point in plain words, such as "distance 50 km, depth 32". */
export const placeText = (point: ComparisonRow["point"]): string =>
  Object.entries(point)
    .map(([key, value]) => `${quantityOf(key).name} ${quantityOf(key).text(value)}`)
    .join(", ");

/** Such as "at depth 1, 8 and 64". Points that have several keys are set apart by brackets. */
export function pointsText(places: readonly Pick<ComparisonRow, "point">[]): string {
  const points = groupedBy(places, ({ point }) => point).map(([{ point }]) => point);
  const keys = Object.keys(points[0] ?? {});
  if (keys.length > 1 && points.length > 1)
    return `at ${someOf(points.map((each) => `(${placeText(each)})`))}`;
  const phrases = keys.map((key) => {
    const quantity = quantityOf(key);
    return quantity.where(someOf(points.map((point) => quantity.text(point[key]!))));
  });
  // "At 200 km and depth 1" needs only one "at".
  const startOf = (text = ""): string => text.slice(0, text.indexOf(" ") + 1);
  return listed(
    phrases.map((text, place) =>
      startOf(text) === startOf(phrases[place - 1]) ? text.slice(startOf(text).length) : text,
    ),
  );
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Names each candidate with its own points, so that none is said to be where it is not. */
export function placesText(rows: readonly Pick<ComparisonRow, "label" | "point">[]): string {
  const candidates = groupedBy(rows, ({ label }) => label);
  return groupedBy(candidates, (own) => [...new Set(own.map(({ point }) => placeText(point)))])
    .map((alike) => phrase(labelsOf(alike.flat()), pointsText(alike[0])))
    .join(", and ");
}

export const FIGURE_NAMES = { mean: "mean", p50: "p50", p99: "p99", p999: "p99.9" } as const;
export type Figure = keyof typeof FIGURE_NAMES;

/** Goes before a figure that too few commits stand behind. */
export const commitMark = ({ tooFewCommits }: ModelledRow, name: Figure): string =>
  tooFewCommits?.includes(name) ? "~" : "";
