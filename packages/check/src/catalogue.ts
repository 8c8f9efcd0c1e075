import type { Check, Family } from "./check.js";
import { properties } from "./families/properties.js";

/** In the order in which they run, which is roughly that in which a host meets their rules. */
export const FAMILIES: readonly Family[] = [
  // How a host gets a controller.
  properties,

  // What the controller says of itself.

  // What it does with commands.

  // Each transport's own rules.
];

export const CHECKS: readonly Check[] = FAMILIES.flatMap(({ checks }) => checks);
