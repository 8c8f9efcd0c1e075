import { expect, it } from "vitest";
import { median } from "../../../bench/src/median.js";
import { scoreOf, shareOf } from "../../../bench/src/settling/score.js";
import { trialOf } from "../../../bench/src/settling/trials.js";

const TRIALS = { plain: 3, rate: 2, "fixed ios": 6, "fixed size": 2, loss: 1, incast: 1 };

it("intervals hold other seeds' figures, and steady results obey Little's law", () => {
  const scores = Object.entries(TRIALS).flatMap(([kind, count]) =>
    Array.from({ length: count }, (_, index) => scoreOf(trialOf(kind, index + 1), 3)),
  );
  const all = (key) => scores.flatMap((score) => score[key]);
  // So few trials can only tell 95% from about 85%. `npm run bench:settling` has more.
  expect(shareOf(all("holdsSeed"))).toBeGreaterThan(0.85);
  expect(shareOf(all("holdsMean"))).toBeGreaterThan(0.85);
  expect(median(all("reaches"))).toBeLessThan(4 * median(all("idealReaches")));
  expect(all("littleErrors").length).toBeGreaterThan(6);
  expect(Math.max(...all("littleErrors"))).toBeLessThan(0.035);
});
