/** The options that say which hosts see a namespace. */

import type { NamespaceHostSettings } from "@nvmeof/controller";
import { z } from "zod";
import { flag, type Given, keyed, type Kind, nqn, orNull, text } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";

const oneOrMore = (host: Kind<string>): Kind<string[], string | readonly string[]> =>
  z
    .union([text, z.array(text)], "must be a host's NQN, or a list of them")
    .transform((given) => [given].flat())
    .pipe(z.array(host));

export const namespaceHostsSchema = keyed("namespace option", {
  /** The NQNs of the only hosts for which it exists. Unless given, all that may use its subsystem. */
  allowedHosts: orNull(oneOrMore(nqn("a host NQN"))),
  /** Hosts for which it does not exist, or `*` for all. */
  deniedHosts: orNull(oneOrMore(nqn("a host NQN"))),
  /** The only hosts that it is attached to at first. Any other that is allowed may attach it. */
  attachedHosts: orNull(oneOrMore(text)),
  /** Hosts that it is not attached to at first. They may attach it. */
  detachedHosts: orNull(oneOrMore(text)),
  /** It can be attached to only one host at a time, and is attached to none unless told. */
  private: orNull(flag),
  /** The host that made it, as `ctl save` records. It counts against what hosts may create. */
  createdBy: orNull(text),
});

export interface NamespaceHostsOptions extends Given<typeof namespaceHostsSchema> {}

export function hostSettingsOf(
  options: z.output<typeof namespaceHostsSchema>,
): NamespaceHostSettings {
  const { allowedHosts, deniedHosts, detachedHosts, private: isPrivate } = options;
  const { attachedHosts = isPrivate ? [] : undefined } = options;
  if (attachedHosts && detachedHosts) {
    const problem = `a namespace with ${isPrivate ? "`private`" : "`attachedHosts`"} is detached from all others already`;
    throw new Mistake(problem, ["detachedHosts"]);
  }
  if (isPrivate && new Set(attachedHosts).size > 1) {
    throw new Mistake("a private namespace can be attached to only one host", ["attachedHosts"]);
  }
  if (allowedHosts?.includes("*") === false) {
    const outsider = attachedHosts?.find((each) => !allowedHosts.includes(each));
    if (outsider !== undefined) {
      throw new Mistake(`${outsider} is attached, but is not allowed`, ["attachedHosts"]);
    }
  }
  return { allowedHosts, deniedHosts, attachedHosts, detachedHosts, isPrivate };
}
