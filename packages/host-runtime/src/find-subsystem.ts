import { DEFAULT_PORT, type Endpoint, formatEndpoint, type HostProfile } from "@nvmeof/config";
import { SubsystemType } from "@nvmeof/nvme";
import { firstFew, groupedBy, NvmeofError, type Task, UsageError } from "@nvmeof/wire";
import type { HostPlatform } from "./platform.js";
import { addressIn, type Discovered, readDiscoveryLog } from "./read-discovery-log.js";
import { ReferralWalk } from "./referral-walk.js";

const MAX_SHOWN = 3;

type OnNote = (note: string) => void;
type Offer = Endpoint & { readonly subnqn: string };

/**
 * Completes an endpoint that names no subsystem, by asking discovery for the only one. A service
 * that offers none may refer the host to others. With `takesFirst`, several are no mistake.
 */
export function* findSubsystem(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
  onNote?: OnNote,
  takesFirst = false,
): Task<Endpoint> {
  if (endpoint.subnqn !== undefined) return { ...endpoint, port: endpoint.port ?? DEFAULT_PORT };
  const first = yield* readFirstLog(platform, endpoint, profile);
  const asked = formatEndpoint(first.reached);
  const offers = offersIn(first);
  if (offers.length === 0) return yield* findReferred(platform, first, profile, onNote);

  const names = offers.map(({ subnqn }) => subnqn);
  if (names.length > 1) {
    const choice = `${asked} has ${names.length} subsystems (${firstFew(names, MAX_SHOWN)})`;
    const form = formatEndpoint({ ...first.reached, subnqn: "NQN" });
    if (!takesFirst) throw new UsageError(`${choice}; pick one with ${form}`);
    onNote?.(`${choice}; taking the first, unless you pick one with ${form}`);
  }
  const offer = offers[0]!;
  if (distanceOf(offer, first) > 0) {
    onNote?.(`discovery at ${asked} points to ${formatEndpoint(offer)}`);
  }
  return offer;
}

/** A TLS key is made for one subsystem, so discovery is tried without it first. */
function* readFirstLog(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
): Task<Discovered> {
  try {
    return yield* readDiscoveryLog(platform, endpoint, { ...profile, tlsKey: undefined });
  } catch (error) {
    const wasTurnedAway =
      error instanceof NvmeofError && ["connection-lost", "protocol"].includes(error.code);
    if (!profile.tlsKey || !wasTurnedAway) throw error;
    return yield* readDiscoveryLog(platform, endpoint, profile);
  }
}

/** The only subsystem of the nearest services that offer any. */
function* findReferred(
  platform: HostPlatform,
  first: Discovered,
  profile: HostProfile,
  onNote?: OnNote,
): Task<Endpoint> {
  const asked = formatEndpoint(first.reached);
  const walk = new ReferralWalk(platform, first, profile);
  const failures: string[] = [];
  let offers: Offer[] = [];
  while (offers.length === 0 && !walk.isOver) {
    const outcomes = yield* walk.step();
    for (const each of outcomes) if ("error" in each) failures.push(each.error.message);
    offers = onePerSubsystem(outcomes.flatMap((each) => ("log" in each ? offersIn(each.log) : [])));
  }
  const urls = offers.map(formatEndpoint);
  if (urls.length === 0) {
    const { scheme } = first.reached;
    const advice =
      firstFew(failures, MAX_SHOWN, "; ") ||
      `if it admits only some hosts, ${profile.hostnqn} is not one, so check \`hostnqn\``;
    const message = `${asked} offers this host no subsystem over ${scheme}; ${advice}`;
    throw new NvmeofError("no-such-subsystem", message);
  }
  for (const failure of failures) onNote?.(failure);
  if (urls.length > 1) {
    throw new UsageError(
      `${asked} refers to ${urls.length} subsystems; pick one of ${firstFew(urls, MAX_SHOWN)}`,
    );
  }
  onNote?.(`discovery at ${asked} refers to ${urls[0]!}`);
  return offers[0]!;
}

/** For each subsystem in a log, its address that is nearest to where the log was read. */
function offersIn(log: Discovered): Offer[] {
  const offers = log.entries.flatMap((entry) => {
    const isOffer = entry.subtype === SubsystemType.nvme;
    const address = isOffer ? addressIn(entry, log.reached) : undefined;
    return address ? [{ ...address, subnqn: entry.subnqn }] : [];
  });
  return onePerSubsystem(offers.sort((a, b) => distanceOf(a, log) - distanceOf(b, log)));
}

/** 0 for the address at which the log was read, 1 for another port there, and 2 for another host. */
function distanceOf({ host, port }: Endpoint, { reached }: Discovered): number {
  return host === reached.host ? Number(port !== reached.port) : 2;
}

function onePerSubsystem(offers: readonly Offer[]): Offer[] {
  return groupedBy(offers, ({ subnqn }) => subnqn).map(([first]) => first);
}
