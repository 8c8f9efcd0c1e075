import { EVERY_HOST } from "@nvmeof/controller";
import { Mistake } from "../schema/mistake.js";

const folded = (nqn: string): string => nqn.trim().toLowerCase();

/** Makes a function that gives the known NQN which an unknown one is, but for case and spaces. */
export function otherSpelling(known: readonly string[]): (nqn: string) => string | undefined {
  const exact = new Set(known);
  const byFolded = new Map(known.map((nqn) => [folded(nqn), nqn]));
  return (nqn) => (exact.has(nqn) ? undefined : byFolded.get(folded(nqn)));
}

/** NQNs are compared exactly, so a secret under another spelling leaves its host unprotected. */
export function checkSpelling(keyholders: readonly string[], allowed: readonly string[]): void {
  const twinOf = otherSpelling(keyholders);
  for (const nqn of allowed) {
    const twin = twinOf(nqn);
    if (twin === undefined) continue;
    throw new Mistake(
      `the secret of ${twin} does not protect the allowed host ${nqn}; spell the two alike`,
      [keyholders.indexOf(twin)],
    );
  }
}

/** A secret that no subsystem will ever ask for was meant for a host that now gets in without. */
export function checkSecretsInUse(
  keyholders: readonly string[],
  allowLists: readonly (readonly string[] | undefined)[],
): void {
  const allowed = new Set(allowLists.flatMap((list) => list ?? EVERY_HOST));
  checkSpelling(keyholders, [...allowed]);
  if (allowLists.length === 0 || allowed.has(EVERY_HOST)) return;
  const idle = keyholders.find((nqn) => !allowed.has(nqn));
  if (idle === undefined) return;
  throw new Mistake(
    `the secret of ${idle} protects nothing, as no allowedHosts has that NQN; ` +
      "check its spelling, or take it out of hosts",
    [keyholders.indexOf(idle)],
  );
}
