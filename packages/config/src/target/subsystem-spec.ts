import { MAX_CONTROLLER_ID, MAX_IO_QUEUES } from "@nvmeof/nvme";
import type { z } from "zod";
import { type Given, keyed, listOf, nqn, orNull, text, whole } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";
import { namespaces, type NamespaceSpec } from "./namespace-spec.js";

const DEFAULT_NQN = "nqn.2026-12.local.nvmeof:default";

const ascii = (most: number): z.ZodString =>
  text.refine(
    (given) => /^[ -~]+$/.test(given) && given.length <= most,
    `must be 1 to ${most} ASCII characters`,
  );

/** No option has its default here, since a target must see which of them were given. */
export const subsystemSchema = keyed("subsystem option", {
  /** The subsystem's name. */
  nqn: nqn("a subsystem NQN").optional(),
  /** Each as options, or as text such as `size=1g,block-size=4096`. One of 1 GiB unless given. */
  namespaces: namespaces.optional(),
  /** Up to 20 ASCII characters. Follows from the NQN unless given. */
  serial: ascii(20).optional(),
  /** Up to 40 ASCII characters. With another model, our initiator guards it as a real disk. */
  model: ascii(40).optional(),
  /**
   * The NQNs of the only hosts that may connect and discover it, or `*` for all. Unless given, the
   * hosts that have secrets, or all if none has.
   */
  allowedHosts: orNull(listOf(nqn("a host NQN"))),
  /** The NQNs of hosts that may not connect or discover it, even if they have secrets. */
  deniedHosts: orNull(listOf(nqn("a host NQN"))),
  /** The lowest controller ID that it gives out. 1 unless given. */
  cntlidMin: whole(1, MAX_CONTROLLER_ID).optional(),
  /** The highest controller ID that it gives out. 65,519 unless given. */
  cntlidMax: whole(1, MAX_CONTROLLER_ID).optional(),
  /** I/O queues for each of its controllers, in place of the target's `limits.maxIoQueues`. */
  maxIoQueues: whole(1, MAX_IO_QUEUES).optional(),
  /** The only listeners that serve it, each by its name or its URL. All unless given. */
  listeners: orNull(listOf(text)),
});

export interface SubsystemOptions extends Given<typeof subsystemSchema> {}

export interface SubsystemSpec extends Omit<SubsystemOptions, "nqn" | "namespaces"> {
  readonly nqn: string;
  readonly namespaces: readonly NamespaceSpec[];
}

/** `usual` holds its namespaces if the options name none. */
export function subsystemOf(
  options: z.output<typeof subsystemSchema>,
  usual: readonly NamespaceSpec[],
): SubsystemSpec {
  const { nqn = DEFAULT_NQN, namespaces = usual, serial, model, allowedHosts, listeners } = options;
  const { cntlidMin = 1, cntlidMax = MAX_CONTROLLER_ID } = options;
  if (cntlidMax < cntlidMin) {
    const range = `a whole number from ${cntlidMin} to ${MAX_CONTROLLER_ID}`;
    throw new Mistake(`cntlidMax must be ${range}, not ${cntlidMax}`, ["cntlidMax"], ["cntlidMin"]);
  }
  const { deniedHosts = [], maxIoQueues } = options;
  const twofold = deniedHosts.findIndex((each) => allowedHosts?.includes(each));
  if (twofold >= 0) {
    const problem = `${deniedHosts[twofold]!} is both allowed and denied; take it off one list`;
    throw new Mistake(problem, ["deniedHosts", twofold], ["allowedHosts"]);
  }
  const identity = { nqn, serial, model, cntlidMin, cntlidMax };
  return { ...identity, namespaces, allowedHosts, deniedHosts, listeners, maxIoQueues };
}
