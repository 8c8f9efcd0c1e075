import { type Endpoint, formatEndpoint, type HostProfile, isLoopback } from "@nvmeof/config";
import {
  type DiscoveryEntry,
  SubsystemType,
  TransportRequirement,
  TransportType,
} from "@nvmeof/nvme";
import { finished, gather, NvmeofError, printableJson, type Task } from "@nvmeof/wire";
import type { HostPlatform } from "./platform.js";
import { addressIn, type Discovered, readDiscoveryLog } from "./read-discovery-log.js";

/** As far as nvme-cli goes. */
const MAX_DEPTH = 8;
/** How many referrals one walk looks at in all, whether or not it may follow them. */
const MAX_REFERRALS = 64;

export type ReferralOutcome = { readonly url: string } & (
  { readonly log: Discovered } | { readonly error: NvmeofError }
);

/** A referral, and where the log that holds it was read. */
interface Lead {
  readonly entry: DiscoveryEntry;
  readonly from: Endpoint;
  /** Undefined if it is of another transport, or has no address that can be dialled. */
  readonly to: Endpoint | undefined;
  readonly url: string;
}

const LEADS_HOME = "another machine's loopback address would lead to this one";

const leadsHome = (from: Endpoint, to: Endpoint): boolean =>
  isLoopback(to.host) && !isLoopback(from.host);

function refusalOf(url: string, objection: string): ReferralOutcome {
  const message = `the referral to ${url} is not followed, since ${objection}`;
  return { url, error: new NvmeofError("referral-refused", message) };
}

/**
 * Follows the referrals of a discovery log, and those of the logs that they lead to, to each
 * service once. A log is no proof of anything, so a referral never changes the host's transport,
 * never takes it out of TLS, and takes its secrets along only if the user has said so.
 */
export class ReferralWalk {
  readonly #platform: HostPlatform;
  readonly #profile: HostProfile;
  /** The URLs of the services that have been read, or are about to be. */
  readonly #known = new Set<string>();
  #leads: Lead[];
  #depth = 0;
  #count = 0;

  constructor(platform: HostPlatform, first: Discovered, profile: HostProfile) {
    this.#platform = platform;
    this.#profile = profile;
    this.#leads = this.#leadsIn([first]);
  }

  get isOver(): boolean {
    return this.#leads.length === 0;
  }

  /** Goes one referral further in every direction at once, so a silent service delays no other. */
  *step(): Task<ReferralOutcome[]> {
    this.#depth++;
    const outcomes = yield* gather(this.#leads.map((lead) => this.#follow(lead)));
    this.#leads = this.#leadsIn(outcomes.flatMap((each) => ("log" in each ? [each.log] : [])));
    return outcomes;
  }

  /** One more than may be followed is kept, whose outcome then tells the user of the limit. */
  #leadsIn(logs: readonly Discovered[]): Lead[] {
    for (const log of logs) this.#known.add(formatEndpoint(log.reached));
    const leads: Lead[] = [];
    for (const { entries, reached: from } of logs) {
      for (const entry of entries) {
        if (this.#count + leads.length > MAX_REFERRALS) return leads;
        if (entry.subtype !== SubsystemType.referral) continue;
        // On Fibre Channel, an entry's names lead only back to the link that the host is on.
        const to = entry.trtype === TransportType.fc ? undefined : addressIn(entry, from);
        const url = to ? formatEndpoint(to) : printableJson(`${entry.traddr}:${entry.trsvcid}`);
        if (!this.#known.has(url)) leads.push({ entry, from, to, url });
        this.#known.add(url);
      }
    }
    return leads;
  }

  #follow(lead: Lead): Task<ReferralOutcome> {
    this.#count++;
    const objection = this.#objectionTo(lead);
    return objection === undefined ? this.#read(lead) : finished(refusalOf(lead.url, objection));
  }

  #objectionTo({ entry, from, to }: Lead): string | undefined {
    const { dhchap, tlsKey, followReferrals } = this.#profile;
    const { secureChannelMask, secureChannelRequired } = TransportRequirement;
    if (this.#count > MAX_REFERRALS) return `a host follows at most ${MAX_REFERRALS}`;
    if (this.#depth > MAX_DEPTH) return `it is more than ${MAX_DEPTH} referrals away`;
    if (!to) return `it has no address on ${from.scheme}://`;
    if (followReferrals === false)
      return "`followReferrals` is off, as it is by default with `allowWrites`";
    if (leadsHome(from, to)) return LEADS_HOME;
    if ((dhchap ?? tlsKey) && !followReferrals) {
      return "this host's secrets would go there; give that URL, or `followReferrals`";
    }
    const needsTls = (entry.treq & secureChannelMask) === secureChannelRequired;
    return needsTls && !tlsKey ? "it requires TLS; give a `tlsKey`" : undefined;
  }

  *#read({ url, from, to }: Lead): Task<ReferralOutcome> {
    try {
      const log = yield* readDiscoveryLog(this.#platform, to!, this.#profile);
      // A name, or an address in an unusual form, shows where it leads only once it has been dialled.
      return leadsHome(from, log.reached) ? refusalOf(url, LEADS_HOME) : { url, log };
    } catch (error) {
      if (!(error instanceof NvmeofError)) throw error;
      const message = `the referral to ${url} failed: ${error.message}`;
      return { url, error: new NvmeofError(error.code, message) };
    }
  }
}
