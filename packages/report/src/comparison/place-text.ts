/** Which jobs and points a sentence speaks of, in few words. */

import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import type { Contest } from "./contests.js";
import { quantityOf } from "./units.js";
import { listed, placeText, someOf } from "./words.js";

/** A job, or a key that is swept. */
interface Dimension {
  valueIn(contest: Contest): string;
  text(values: readonly string[]): string;
}

const JOB: Dimension = { valueIn: ({ job }) => job, text: (jobs) => `in ${someOf(jobs)}` };

function dimensionOf(key: string): Dimension {
  const quantity = quantityOf(key);
  return {
    valueIn: ({ point }) => quantity.text(point[key] ?? ""),
    text: (values) => `at ${quantity.name} ${someOf(values)}`,
  };
}

const hasJobs = (all: readonly Contest[]): boolean => all.some(({ job }) => job !== all[0]!.job);
const hasPoints = (all: readonly Contest[]): boolean =>
  groupedBy(all, ({ point }) => point).length > 1;

/** Such as "in every job". Empty if there is only one contest. */
export const everywhereText = (all: readonly Contest[]): string =>
  listed([hasJobs(all) && "in every job", hasPoints(all) && "at every point"].filter(isText));

const isText = (text: string | false): text is string => !!text;

/** Such as "in backup", or "at distance 50 km and 200 km". Empty if `some` are `all`. */
export function whereText(some: readonly Contest[], all: readonly Contest[]): string {
  if (some.length === all.length) return "";
  for (const dimension of [JOB, ...Object.keys(all[0]!.point).map(dimensionOf)]) {
    const values = new Set(some.map((contest) => dimension.valueIn(contest)));
    if (all.filter((contest) => values.has(dimension.valueIn(contest))).length === some.length)
      return dimension.text([...values]);
  }
  const [{ job, point }, ...others] = some as [Contest, ...Contest[]];
  return [
    hasJobs(all) && `in ${job}`,
    hasPoints(all) && `at ${placeText(point)}`,
    others.length > 0 && `and in ${counted(others.length, "other case")}`,
  ]
    .filter(isText)
    .join(" ");
}
