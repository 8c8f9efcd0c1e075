import { EVERY_HOST } from "@nvmeof/controller";
import { Mistake } from "../schema/mistake.js";
import type { SubsystemSpec } from "./subsystem-spec.js";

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

/**
 * A secret that no subsystem will ever ask for was meant for a host that now gets in without,
 * unless its host is shut out by name.
 */
export function checkSecretsInUse(
  keyholders: readonly string[],
  subsystems: readonly Pick<SubsystemSpec, "allowedHosts" | "deniedHosts">[],
): void {
  const allowed = new Set(subsystems.flatMap(({ allowedHosts }) => allowedHosts ?? EVERY_HOST));
  const denied = new Set(subsystems.flatMap(({ deniedHosts = [] }) => deniedHosts));
  checkSpelling(keyholders, [...allowed]);
  checkDenials(keyholders, [...denied]);
  if (subsystems.length === 0 || allowed.has(EVERY_HOST)) return;
  const idle = keyholders.find((nqn) => !allowed.has(nqn) && !denied.has(nqn));
  if (idle === undefined) return;
  throw new Mistake(
    `the secret of ${idle} protects nothing, as no allowedHosts has that NQN; ` +
      "check its spelling, or take it out of hosts",
    [keyholders.indexOf(idle)],
  );
}

/** A denial under another spelling would leave its host free to connect. */
function checkDenials(keyholders: readonly string[], denied: readonly string[]): void {
  const twinOf = otherSpelling(keyholders);
  const misspelt = denied.find(twinOf);
  if (misspelt === undefined) return;
  const twin = twinOf(misspelt)!;
  const problem = `denying ${misspelt} does not shut out ${twin}; spell the two alike`;
  throw new Mistake(problem, [keyholders.indexOf(twin)]);
}
