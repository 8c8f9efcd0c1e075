import type { StartOptions, TargetSpec } from "@nvmeof/config";
import type { Emulation } from "@nvmeof/target-runtime";

/** The simulator is loaded only now, so that any other target starts without it. */
export async function buildEmulation(
  spec: TargetSpec,
  options: Pick<StartOptions, "poll" | "onNote">,
): Promise<Emulation> {
  return (await import("./prepare.js")).prepareEmulation(spec, options);
}
