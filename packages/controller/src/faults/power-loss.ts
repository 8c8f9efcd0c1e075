import { ReservationType } from "@nvmeof/nvme";
import { Random, runInBackground, type Task, untilCalled } from "@nvmeof/wire";
import type { ServedNamespace } from "../namespace.js";
import type { NvmeTarget } from "../target.js";
import type { Fault, FaultRule } from "./fault.js";

const NO_RESERVATION = { type: ReservationType.none, generation: 0, registrants: [] };

/** The namespaces that a `power-loss` fault takes the power from. */
export function namespacesUnder(
  target: NvmeTarget,
  { subnqn, nsid }: Pick<FaultRule, "subnqn" | "nsid">,
): ServedNamespace[] {
  return target.subsystems
    .filter(({ nqn }) => (subnqn ?? nqn) === nqn)
    .flatMap(({ namespaces }) => [...namespaces.values()])
    .filter((namespace) => (nsid ?? namespace.nsid) === namespace.nsid);
}

/** Ends the controllers of the fault's subsystems, and then has their namespaces recover. */
export function losePower(target: NvmeTarget, fault: Fault): void {
  for (const controller of target.controllers) {
    if (fault.coversSubsystem(controller.subsystem.nqn)) {
      controller.destroy("a fault cut the power", "abort");
    }
  }
  for (const subsystem of target.subsystems) {
    if (fault.coversSubsystem(subsystem.nqn)) subsystem.powerLosses++;
  }
  for (const namespace of namespacesUnder(target, fault.rule)) {
    // Each has draws of its own, which then do not depend on whose store answers first.
    const random = new Random(fault.random.uint32());
    runInBackground(recover(namespace, fault, random));
  }
}

/**
 * The commands that were at the store end first, and share the fate of the other unflushed changes.
 * Those of a host that has come back wait at the gate until the namespace is as the loss left it.
 */
function* recover(namespace: ServedNamespace, fault: Fault, random: Random): Task<void> {
  const { cache, gate, reservation } = namespace;
  fault.recoveries++;
  cache?.cutPower();
  yield* untilCalled((done) => gate.enterAlone(done));
  if (!reservation.persists) reservation.restore(NO_RESERVATION, false);
  if (cache) yield* cache.recover(random, fault.losses);
  fault.recoveries--;
  gate.leave();
}
