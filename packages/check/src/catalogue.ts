import type { Check, Family } from "./check.js";
import { connect } from "./families/connect.js";
import { discovery } from "./families/discovery.js";
import { keepAlive } from "./families/keep-alive.js";
import { properties } from "./families/properties.js";
import { queues } from "./families/queues.js";
import { reset } from "./families/reset.js";

/** In the order in which they run, which is roughly that in which a host meets their rules. */
export const FAMILIES: readonly Family[] = [
  // How a host gets a controller.
  discovery,
  connect,
  properties,
  reset,
  keepAlive,
  queues,

  // What the controller says of itself.

  // What it does with commands.

  // Each transport's own rules.
];

export const CHECKS: readonly Check[] = FAMILIES.flatMap(({ checks }) => checks);

export function familyOf(id: string): Family {
  return FAMILIES.find(({ name }) => id.startsWith(`${name}.`))!;
}
