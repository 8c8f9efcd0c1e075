/** What a recommendation must say besides speed: the budget, the failures, and what went wrong. */

import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { usedShareOf } from "@nvmeof/experiment/budget";
import { groupedBy } from "@nvmeof/wire";
import { budgetText } from "./budget-text.js";
import {
  type Budget,
  budgetVerdictOn,
  faultOf,
  figuresIn,
  isUnjudged,
  meetsBudget,
} from "./budget-verdict.js";
import { type Choice, type Undecided } from "./choice.js";
import { type Contest, isUnsettled } from "./contests.js";
import { leadOf } from "./measures.js";
import { everywhereText, whereText } from "./place-text.js";
import { failuresOf, isStillStalled } from "./stages.js";
import { secondsText, timeText } from "./units.js";
import { WORTHWHILE_LEAD } from "./verdict.js";
import { compact, FIGURE_NAMES, listed, MAX_NAMED, phrase, someLabelsOf, someOf } from "./words.js";

/** The candidates that `test` holds of, each with the contests in which it does. */
function whoAndWhere(contests: readonly Contest[], test: (row: ModelledRow) => boolean): string {
  const found = contests.flatMap((contest, place) =>
    contest.rows.filter(test).map(({ label }) => ({ label, contest, place })),
  );
  const candidates = groupedBy(found, ({ label }) => label).sort((a, b) => b.length - a.length);
  const groups = groupedBy(candidates, (own) => own.map(({ place }) => place));
  if (groups.length > 3) return `${someLabelsOf(found)}, in some cases`;
  const texts = groups.map((alike) => {
    const own = alike[0].map(({ contest }) => contest);
    return phrase(someLabelsOf(alike.flat()), whereText(own, contests) || everywhereText(contests));
  });
  return texts.join(", and ");
}

/** The row that comes nearest to a budget that none meets, with the figure that decides. */
function nearestText({ contests, field }: Choice, budget: Budget): string {
  const [nearest] = contests
    .flatMap((contest) => contest.rows.map((row) => ({ row, contest })))
    .filter(({ row }) => row.ios > 0 && !isUnjudged(row) && !faultOf(row))
    .sort((a, b) => usedShareOf(a.row, budget) - usedShareOf(b.row, budget));
  if (!nearest) return "";
  const { row, contest } = nearest;
  const [worst] = figuresIn(budget)
    .flatMap((name) => [
      { name, kind: "", us: row.latencyUs[name] },
      { name, kind: "commit", us: row.commitLatencyUs?.[name] ?? 0 },
    ])
    .sort((a, b) => b.us / budget[b.name]! - a.us / budget[a.name]!);
  const figure = phrase(worst!.kind, FIGURE_NAMES[worst!.name], "of", timeText(worst!.us));
  const where = whereText([contest], contests);
  if (field.length === 1) return `: its best is a ${phrase(figure, where)}`;
  return `: the nearest is ${phrase(row.label, where)}, with a ${figure}`;
}

/** The most load that any carries within the budget. It is said of one contest only, as it is that job's. */
export function headroomClause({ contests }: Choice, budget: Budget): string | undefined {
  if (contests.length !== 1) return undefined;
  const { headroom } = budgetVerdictOn(contests[0]!, budget);
  if (!headroom) return undefined;
  const { best, measure, close, behind } = headroom;
  // To name the best alone would make a winner of it, where others carry much the same.
  const near = [...close, ...behind]
    .map(({ row }) => row)
    .filter((row) => leadOf(measure, best, row) < WORTHWHILE_LEAD);
  const rows = contests[0]!.rows.filter((row) => row === best || near.includes(row));
  const least = Math.min(...rows.map((row) => measure.score(row)));
  return `${someLabelsOf(rows)} ${near.length > 0 ? "stay" : "stays"} within it up to ${compact(least)} IOPS`;
}

export function budgetClause(choice: Choice, budget: Budget): string {
  const { contests, field } = choice;
  const rows = contests.flatMap((contest) => contest.rows);
  const subject = `the budget, a ${budgetText(budget)}`;
  const unjudged = rows.filter(isUnjudged);
  if (unjudged.length === rows.length) return `${subject}, cannot be judged`;
  const doubt = unjudged.length > 0 ? `; it cannot be judged on ${someLabelsOf(unjudged)}` : "";
  if (!rows.some(meetsBudget)) {
    const none = field.length > 1 ? "no fabric meets" : `${field[0]!} misses`;
    const judged = unjudged.length > 0 ? "nothing that can be judged meets" : none;
    return `${judged} ${subject}${nearestText(choice, budget)}`;
  }
  const never = groupedBy(rows, ({ label }) => label)
    .filter((own) => !own.some((row) => meetsBudget(row) || isUnjudged(row)))
    .flat();
  const missed = never.length > 0 ? `, but not by ${someLabelsOf(never)}` : "";
  const headroom = !missed && !doubt && headroomClause(choice, budget);
  return `${subject}, is met by ${whoAndWhere(contests, meetsBudget)}${missed}${doubt}${headroom ? `, and ${headroom}` : ""}`;
}

/** The longest stall of each candidate, over all its failures. */
function failureClause({ contests }: Choice): string | undefined {
  const failures = contests.flatMap(({ rows }) => rows.flatMap(failuresOf));
  if (failures.length === 0) return undefined;
  const longest = groupedBy(failures, ({ row }) => row.label)
    .map((own) => own.reduce((a, b) => (b.stallSeconds > a.stallSeconds ? b : a)))
    .sort((a, b) => a.stallSeconds - b.stallSeconds);
  const stalls = groupedBy(longest, ({ stallSeconds }) => secondsText(stallSeconds)).map(
    (alike) =>
      `${secondsText(alike[0].stallSeconds)} on ${someLabelsOf(alike.map(({ row }) => row))}`,
  );
  const parts = someOf([...new Set(failures.map(({ part }) => part))], "or");
  const span =
    stalls.length > MAX_NAMED
      ? `between ${stalls[0]!} and ${stalls.at(-1)!}`
      : `up to ${listed(stalls)}`;
  return `when ${parts} fails, I/O stalls for ${span}`;
}

const FAULTS: readonly (readonly [words: string, test: (row: ModelledRow) => boolean])[] = [
  ["no I/O completes on", ({ ios, errors }) => ios === 0 && errors === 0],
  ["I/Os fail on", ({ errors }) => errors > 0],
  ["there is no recovery on", isStillStalled],
  ["the offered load is not carried on", ({ fallsBehind }) => !!fallsBehind],
];

/** Why some contests rank nothing. A budget's clause speaks for those that turn on the budget. */
export function undecidedClauses({ undecided, contests }: Choice): string[] {
  return groupedBy(undecided, ({ reason }) => reason).flatMap((alike) => {
    const own = alike.map(({ contest }) => contest);
    const unsettled = own.flatMap(({ rows }) => rows.filter(isUnsettled));
    const reasons: Partial<Record<Undecided["reason"], string>> = {
      unsettled: `${someLabelsOf(unsettled)} did not settle`,
      "unequal-loads": "the candidates are given different loads",
      "no-progress": "no fabric completes any I/O",
      unjudged: "no commit was measured",
    };
    const reason = reasons[alike[0].reason];
    return reason ? `${phrase("nothing is ranked", whereText(own, contests))}, as ${reason}` : [];
  });
}

/** The failures' stalls, and whatever keeps a candidate from doing the job. */
export function troubleClauses(choice: Choice, { ruledOut = [] }: ModelledComparison): string[] {
  const faults = FAULTS.map(([words, test]) => {
    const who = whoAndWhere(choice.contests, test);
    return who && `${words} ${who}`;
  });
  const partly = ruledOut.filter(({ label }) => choice.field.includes(label));
  return [
    failureClause(choice),
    ...faults,
    partly.length > 0 && `${someLabelsOf(partly)} cannot run at every point`,
  ].filter((clause): clause is string => !!clause);
}
