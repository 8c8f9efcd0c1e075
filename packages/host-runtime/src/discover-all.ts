import type { Endpoint, HostProfile } from "@nvmeof/config";
import type { Task } from "@nvmeof/wire";
import { type DiscoveryResult, recordsOf, type ReferralResult } from "./discovery-record.js";
import type { HostPlatform } from "./platform.js";
import { readDiscoveryLog } from "./read-discovery-log.js";
import { type ReferralOutcome, ReferralWalk } from "./referral-walk.js";

/** The discovery log at `endpoint`, and with `followReferrals`, those that it leads to. */
export function* discoverAll(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
): Task<DiscoveryResult> {
  const first = yield* readDiscoveryLog(platform, endpoint, profile);
  if (!profile.followReferrals) return recordsOf(first);
  const walk = new ReferralWalk(platform, first, profile);
  const referrals: ReferralResult[] = [];
  while (!walk.isOver) referrals.push(...(yield* walk.step()).map(resultOf));
  return { ...recordsOf(first), referrals };
}

function resultOf(outcome: ReferralOutcome): ReferralResult {
  const { url } = outcome;
  if ("log" in outcome) return { url, ...recordsOf(outcome.log) };
  return { url, error: { code: outcome.error.code, message: outcome.error.message } };
}
