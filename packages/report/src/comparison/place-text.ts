/** Which jobs and points a sentence speaks of, in few words. */

import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import type { Contest } from "./contests.js";
import { quantityOf } from "./units.js";
import { listed, phrase, pointsText, someOf } from "./words.js";

/** A job, or a key that is swept. */
interface Dimension {
  valueIn(contest: Contest): string;
  text(values: readonly string[]): string;
}

const JOB: Dimension = {
  valueIn: ({ job }) => job,
  text: (jobs) => `in the ${someOf(jobs)} ${jobs.length > 1 ? "jobs" : "job"}`,
};

function dimensionOf(key: string): Dimension {
  const quantity = quantityOf(key);
  return {
    valueIn: ({ point }) => quantity.text(point[key] ?? ""),
    text: (values) => quantity.where(someOf(values)),
  };
}

const hasJobs = (all: readonly Contest[]): boolean => all.some(({ job }) => job !== all[0]!.job);
const hasPoints = (all: readonly Contest[]): boolean =>
  groupedBy(all, ({ point }) => point).length > 1;

/** Such as "in every job". Empty if there is only one contest. */
export const everywhereText = (all: readonly Contest[]): string =>
  listed([hasJobs(all) && "in every job", hasPoints(all) && "at every point"].filter(isText));

const isText = (text: string | false): text is string => !!text;

/** The most of `some` that values of one dimension pick out, with nothing else. */
function coverOf(some: readonly Contest[], all: readonly Contest[]): [text: string, count: number] {
  const own = new Set(some);
  const covers = [JOB, ...Object.keys(all[0]!.point).map(dimensionOf)].map((dimension) => {
    const whole = groupedBy(all, (contest) => dimension.valueIn(contest)).filter((alike) =>
      alike.every((contest) => own.has(contest)),
    );
    const values = whole.map(([first]) => dimension.valueIn(first));
    return { dimension, values, count: whole.flat().length };
  });
  const { dimension, values, count } = covers.reduce((a, b) => (b.count > a.count ? b : a));
  if (count > 0) return [dimension.text(values), count];
  const [first] = some as [Contest];
  return [phrase(hasJobs(all) ? JOB.text([first.job]) : "", pointsText([first])), 1];
}

/** Such as "in the backup job", or "at 50 km and 200 km". Empty if `some` are `all`. */
export function whereText(some: readonly Contest[], all: readonly Contest[]): string {
  if (some.length === all.length) return "";
  const [text, count] = coverOf(some, all);
  const more = some.length - count;
  return more > 0 ? `${text} (and in ${counted(more, "other case")})` : text;
}
