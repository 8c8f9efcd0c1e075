import type { Endpoint, HostProfile } from "@nvmeof/config";
import { DiscoveryWatch } from "@nvmeof/initiator";
import { CleanUp, type Task } from "@nvmeof/wire";
import {
  type DiscoveryRecord,
  type DiscoveryRecords,
  type DiscoveryResult,
  recordsOf,
  type ReferralResult,
} from "./discovery-record.js";
import { hostSettingsOf } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";
import { type Discovered, readDiscoveryLog } from "./read-discovery-log.js";
import { type ReferralOutcome, ReferralWalk } from "./referral-walk.js";

/** A log, and how it differs from the one before. An entry that was altered is in both lists. */
export interface DiscoveryChange extends DiscoveryResult {
  readonly added: readonly DiscoveryRecord[];
  readonly removed: readonly DiscoveryRecord[];
}

export interface DiscoverySettings {
  /** Adds the log's `bytes` to the result. */
  readonly raw?: boolean;
  /** With this, the host stays connected. It is told of the log at once, and again at each change. */
  readonly onChange?: (change: DiscoveryChange) => void;
  /** Ends that. The result is then the last log. */
  readonly signal?: AbortSignal;
}

/** The discovery log at `endpoint`, and with `followReferrals`, those that it leads to. */
export function* discoverAll(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
  { raw, onChange, signal }: DiscoverySettings = {},
): Task<DiscoveryResult> {
  const first = yield* readDiscoveryLog(platform, endpoint, profile);
  let latest: DiscoveryResult = {
    ...recordsOf(first),
    ...(profile.followReferrals && { referrals: yield* referralsOf(platform, first, profile) }),
    ...(raw && { bytes: first.bytes }),
  };
  if (!onChange) return latest;
  onChange({ ...latest, added: latest.records, removed: [] });
  if (signal?.aborted) return latest;

  const cleanUp = new CleanUp(platform.clock);
  const service = { ...endpoint, port: first.reached.port, subnqn: undefined };
  const transport = platform.dial({ endpoint: service, profile, cleanUp });
  const watch = new DiscoveryWatch(transport, hostSettingsOf(platform, profile));
  const stop = (): void => watch.stop();
  signal?.addEventListener("abort", stop);
  try {
    yield* watch.run((log) => {
      const now = { ...recordsOf(log), ...(raw && { bytes: log.bytes }) };
      const [added, removed] = [onlyIn(now, latest), onlyIn(latest, now)];
      latest = now;
      if (added.length + removed.length > 0) onChange({ ...now, added, removed });
    });
  } finally {
    signal?.removeEventListener("abort", stop);
    yield* cleanUp.run();
  }
  return latest;
}

function onlyIn(log: DiscoveryRecords, other: DiscoveryRecords): DiscoveryRecord[] {
  const known = new Set(other.records.map((record) => JSON.stringify(record)));
  return log.records.filter((record) => !known.has(JSON.stringify(record)));
}

function* referralsOf(
  platform: HostPlatform,
  first: Discovered,
  profile: HostProfile,
): Task<ReferralResult[]> {
  const walk = new ReferralWalk(platform, first, profile);
  const referrals: ReferralResult[] = [];
  while (!walk.isOver) referrals.push(...(yield* walk.step()).map(resultOf));
  return referrals;
}

function resultOf(outcome: ReferralOutcome): ReferralResult {
  const { url } = outcome;
  if ("log" in outcome) return { url, ...recordsOf(outcome.log) };
  return { url, error: { code: outcome.error.code, message: outcome.error.message } };
}
