import { expect } from "vitest";

const SHORT_RUN = 16;
/** For each subject. */
const CASES = Number(process.env.FUZZ_CASES ?? SHORT_RUN);
const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 0);

/** Not just the repeat of a case. */
export const IS_FULL_RUN = CASES >= SHORT_RUN;

/** A subject that shrugs off most damage takes `times` as many, unless the number was asked for. */
export const seeds = (times = 1) =>
  Array.from({ length: CASES * (process.env.FUZZ_CASES ? 1 : times) }, (_, n) => FIRST_SEED + n);

export const repeating = (name, seed) =>
  `FUZZ_SEED=${seed} FUZZ_CASES=1 npx vitest run fuzz -t "^${name} survives"`;

/** A complaint with its names and numbers left out. */
export const outcomeOf = (text) => text.replace(/nqn\.\S*|\b(0x)?[\da-f]*\d[\da-f]*h?\b/gi, "N");

export function expectOutcomes(name, outcomes, fewest) {
  if (process.env.FUZZ_CASES) console.info(`${name}: ${outcomes.size} outcomes of ${CASES} cases`);
  if (IS_FULL_RUN) expect(outcomes.size).toBeGreaterThanOrEqual(fewest);
}
