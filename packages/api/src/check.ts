import type { CheckOptions, CheckReport } from "@nvmeof/check/results";
import { checkKeys, HOST_OPTION_NAMES } from "@nvmeof/config";

/** Checks the target at a URL against the standard. It rejects only if there is nothing to check. */
export async function check(url: string, options: CheckOptions = {}): Promise<CheckReport> {
  checkKeys("option", options, [...HOST_OPTION_NAMES, "allowWrites", "only", "signal", "onResult"]);
  // Loaded only now, so that the other functions start without the suite.
  const { checkLive } = await import("@nvmeof/live/check");
  return checkLive(url, options);
}
