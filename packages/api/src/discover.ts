import { checkKeys, HOST_OPTION_NAMES, type HostOptions } from "@nvmeof/config";
import type { DiscoveryResult } from "@nvmeof/host-runtime";
import { discoverLive, promised } from "@nvmeof/live";

/** Reads the discovery log at a URL, and with `followReferrals`, those that it refers to. */
export async function discover(url: string, options: HostOptions = {}): Promise<DiscoveryResult> {
  checkKeys("option", options, HOST_OPTION_NAMES);
  return promised(discoverLive(url, options));
}
