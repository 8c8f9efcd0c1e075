import type { EmulationBuilder } from "@nvmeof/live";

/** The simulator is loaded only now, so that any other target starts without it. */
export const buildEmulation: EmulationBuilder = async (spec, options) =>
  (await import("./prepare.js")).prepareEmulation(spec, options);
