/** What a host works out from Controller Capabilities (CAP) and Identify Controller. */

import { COMMAND_BYTES } from "./command.js";
import type { IdentifyController } from "./identify.js";
import { CapHigh, Cc, PAGE_BYTES } from "./registers.js";

/**
 * What every write of CC holds, given CAP's high dword. A controller that has I/O command sets hides
 * the namespaces of all but the NVM set unless they are selected, and an older one may refuse to
 * have them selected.
 */
export function configurationFor(capHigh: number): number {
  return Cc.entrySizes | (capHigh & CapHigh.commandSets ? Cc.allCommandSets : 0);
}

/**
 * The most that one command may move, or undefined if the controller sets no limit. The Maximum Data
 * Transfer Size (MDTS) is a power of two of the smallest memory page, which CAP's high dword gives.
 */
export function transferLimitOf({ mdts }: IdentifyController, capHigh: number): number | undefined {
  const pageBytes = PAGE_BYTES * 2 ** ((capHigh >>> 16) & 0xf);
  return mdts === 0 ? undefined : pageBytes * 2 ** mdts;
}

/**
 * The data that fits in an I/O command's capsule, whose size (IOCCSZ) counts in 16 bytes. A
 * controller that wants a gap before the data (ICDOFF) is sent none there.
 */
export function inCapsuleBytesOf({ ioccsz, icdoff }: IdentifyController): number {
  return icdoff === 0 ? Math.max(ioccsz * 16 - COMMAND_BYTES, 0) : 0;
}
