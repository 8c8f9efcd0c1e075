import { setFlagsFromString } from "node:v8";

/**
 * Has each thread of this process collect its young garbage alone. V8 would wake helpers for that,
 * which makes the pause longer where little survives, and takes a core from a host on this machine.
 */
export function keepPausesShort(): void {
  // eslint-disable-next-line no-restricted-syntax -- it is V8's flag, not ours
  setFlagsFromString("--no-parallel-scavenge");
}
