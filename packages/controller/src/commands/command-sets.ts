import { ZONED_COMMAND_SET } from "../zones/zoned-command-set.js";
import type { IoCommandSet } from "./command-set.js";
import { NVM_COMMAND_SET } from "./nvm-command-set.js";

/** Every I/O command set that a controller supports. Identify and the effects log go by this. */
export const COMMAND_SETS: readonly IoCommandSet[] = [NVM_COMMAND_SET, ZONED_COMMAND_SET];

/** The supported set that a Command Set Identifier (CSI) names, if it names one. */
export function commandSetOf(csi: number): IoCommandSet | undefined {
  return COMMAND_SETS.find((each) => each.csi === csi);
}
