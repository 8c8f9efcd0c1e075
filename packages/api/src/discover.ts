import { checkKeys, HOST_OPTION_NAMES, type HostOptions } from "@nvmeof/config";
import type { DiscoveryResult, DiscoverySettings } from "@nvmeof/host-runtime";
import { discoverLive, promised } from "@nvmeof/live";

export interface DiscoverOptions extends HostOptions, DiscoverySettings {}

/** Reads the discovery log at a URL, and with `followReferrals`, those that it refers to. */
export async function discover(
  url: string,
  options: DiscoverOptions = {},
): Promise<DiscoveryResult> {
  checkKeys("option", options, [...HOST_OPTION_NAMES, "raw", "onChange", "signal"]);
  return promised(discoverLive(url, options));
}
