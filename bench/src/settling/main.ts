import { parseArgs } from "node:util";
import { median } from "../median.js";
import { printHeading, printRow } from "../printing.js";
import { type Score, scoreOf, shareOf } from "./score.js";
import { KIND_NAMES, trialOf } from "./trials.js";

const { values, positionals } = parseArgs({
  options: {
    first: { type: "string", default: "1" },
    trials: { type: "string", default: "10" },
    seeds: { type: "string", default: "4" },
  },
  allowPositionals: true,
});
const [first, trials, seeds] = [Number(values.first), Number(values.trials), Number(values.seeds)];
const kinds = KIND_NAMES.filter((kind) => positionals.length === 0 || positionals.includes(kind));
const areCounts = [first, trials, seeds - 1].every((each) => Number.isInteger(each) && each > 0);
if (!areCounts || kinds.length < positionals.length) {
  const flags = "[--first N] [--trials N] [--seeds N]";
  console.error(`usage: npm run bench:settling -- [${KIND_NAMES.join(" | ")}]... ${flags}`);
  process.exit(2);
}

const percent = (share: number, decimals = 0): string => `${(100 * share).toFixed(decimals)}%`;

function cellsOf(scores: readonly Score[]): string[] {
  const all = <Key extends keyof Score>(key: Key): Score[Key] =>
    scores.flatMap<Score[Key][number]>((score) => score[key]) as Score[Key];
  const littleErrors = all("littleErrors");
  return [
    percent(shareOf(all("isSteady"))),
    percent(shareOf(all("holdsSeed"))),
    percent(shareOf(all("holdsMean"))),
    percent(median(all("reaches")), 1),
    percent(median(all("idealReaches")), 1),
    littleErrors.length > 0 ? percent(Math.max(...littleErrors), 1) : "",
  ];
}

printHeading([
  "kind",
  "steady",
  "holds a seed",
  "holds the mean",
  "width, ±",
  "ideal, ±",
  "Little",
]);
const everyScore = kinds.flatMap((kind) => {
  const scores = Array.from({ length: trials }, (_, index) => {
    const trial = trialOf(kind, first + index);
    const before = process.cpuUsage();
    const score = scoreOf(trial, seeds);
    const seconds = `${(process.cpuUsage(before).user / 1e6).toFixed(1)} s`;
    console.error(first + index, ...cellsOf([score]), seconds, JSON.stringify(trial));
    return score;
  });
  printRow([kind, ...cellsOf(scores)]);
  return scores;
});
printRow(["all", ...cellsOf(everyScore)]);
