/** What becomes of a file's subsystems when the listeners beside it replace its own. */

import { UsageError } from "@nvmeof/wire";
import { isLoopback } from "../endpoint.js";
import { at, parse } from "../schema/mistake.js";
import { type ListenerSpec, refersTo } from "./listener-spec.js";
import type { SubsystemOptions } from "./subsystem-spec.js";
import { type TargetOptions, targetSchema } from "./target-spec.js";

export const listenerSpecsOf = ({ listen = [] }: TargetOptions): ListenerSpec[] =>
  parse(targetSchema, { listen }).listen;

export const reachBeyondLoopback = (specs: readonly ListenerSpec[]): boolean =>
  specs.some(({ endpoint }) => !isLoopback(endpoint.host));

function serving({ listeners }: SubsystemOptions, specs: readonly ListenerSpec[]): ListenerSpec[] {
  return specs.filter((spec) => listeners?.some((each) => refersTo(each, spec)) ?? true);
}

/** Whether some host could now do without TLS, from a place where it could not before. */
function losesTls(before: readonly ListenerSpec[], now: readonly ListenerSpec[]): boolean {
  const plainOf = (specs: readonly ListenerSpec[]): ListenerSpec[] =>
    specs.filter(({ tls }) => tls !== true);
  const [plainBefore, plainNow] = [plainOf(before), plainOf(now)];
  if (plainBefore.length === before.length || plainNow.length === 0) return false;
  return (
    plainBefore.length === 0 || (reachBeyondLoopback(plainNow) && !reachBeyondLoopback(plainBefore))
  );
}

/**
 * The file's options, with each subsystem on those of `now` that it may be on. No subsystem comes
 * within reach of hosts that the file kept from it.
 */
export function onNewListeners(
  file: TargetOptions,
  now: readonly ListenerSpec[],
  { path, isImported }: { readonly path: string; readonly isImported: boolean },
): TargetOptions {
  const before = listenerSpecsOf(file);
  const moved = (subsystem: SubsystemOptions, index = 0): SubsystemOptions => {
    const { nqn = "its subsystem", listeners } = subsystem;
    const kept = listeners?.filter((each, place) =>
      at(["subsystems", index, "listeners", place], () => now.some((spec) => refersTo(each, spec))),
    );
    const had = serving(subsystem, before);
    const losesAll = kept?.length === 0 && listeners!.length > 0;
    // Another program's file must name a subsystem's ports. That confines it only if some are left
    // out, and by default all of them are on loopback.
    const isFree = isImported && (had.length === before.length || !reachBeyondLoopback(now));
    if (losesAll && !isFree) {
      throw new UsageError(
        `${path} serves ${nqn} only on ${listeners!.join(" and ")}, which the new listeners ` +
          "leave out; give one of them that URL, or that name as URL,name=NAME",
      );
    }
    const result = { ...subsystem, listeners: losesAll ? undefined : kept };
    if (losesTls(had, serving(result, now))) {
      throw new UsageError(
        `${path} protects ${nqn} with TLS, which a new listener does not require; write it as URL,tls`,
      );
    }
    return result;
  };
  if (!file.subsystems) moved({ nqn: file.nqn });
  return { ...file, subsystems: file.subsystems?.map(moved) };
}
