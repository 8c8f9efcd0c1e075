/** A referral: an entry of the discovery log that sends hosts on to another discovery service. */

import { DISCOVERY_NQN } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import type { z } from "zod";
import {
  type Endpoint,
  formatEndpoint,
  isBadIpv4,
  isWildcard,
  parseEndpoint,
} from "../endpoint.js";
import { type Given, keyed, type Kind, listOf, text } from "../schema/kinds.js";
import { checking, Mistake } from "../schema/mistake.js";
import { textOr } from "../schema/text-form.js";
import { DEFAULT_PORT } from "../transports.js";
import { checkHasTls, tlsChoice } from "./listener-spec.js";

export const MAX_REFERRALS = 1024;
/** A DNS name has no more, and that fits a discovery entry. */
const LONGEST_HOST = 253;

export const referralSchema = keyed("referral option", {
  /** Where the other discovery service listens, such as `tcp://192.0.2.7:8009`. */
  url: text.transform(checking(referredEndpointOf)),
  /** Tells hosts that it requires TLS, or if `optional`, that it takes it. For tcp://. */
  tls: tlsChoice,
});

export interface ReferralOptions extends Given<typeof referralSchema> {}

export interface ReferralSpec {
  readonly endpoint: Required<Pick<Endpoint, "scheme" | "host" | "port">>;
  readonly tls: boolean | "optional";
}

export const referral: Kind<ReferralSpec, ReferralOptions | string> = textOr(
  "referral",
  referralSchema.transform(checking(specOf)),
  "url",
);

export const referrals: Kind<ReferralSpec[], readonly (ReferralOptions | string)[]> = listOf(
  referral,
).transform(checking(checkedTogether));

function specOf({ url: endpoint, tls }: z.output<typeof referralSchema>): ReferralSpec {
  checkHasTls(endpoint, tls);
  return { endpoint, tls };
}

function referredEndpointOf(url: string): ReferralSpec["endpoint"] {
  const { scheme, host, port = DEFAULT_PORT, subnqn = DISCOVERY_NQN, udp } = parseEndpoint(url);
  if (scheme === "fc") {
    throw new UsageError(
      "fc:// has no referrals: its entries give World Wide Names, and no address",
    );
  }
  if (subnqn !== DISCOVERY_NQN) {
    throw new UsageError(`a referral leads to a discovery service; leave /${subnqn} out`);
  }
  if (udp !== undefined) {
    throw new UsageError("a discovery entry has no field for a UDP port; leave ?udp= out");
  }
  if (port === 0 || isWildcard(host) || isBadIpv4(host) || host.length > LONGEST_HOST) {
    throw new UsageError(`no host can connect to ${url}; give the address that hosts are to use`);
  }
  return { scheme, host: host.toLowerCase(), port };
}

function checkedTogether(all: ReferralSpec[]): ReferralSpec[] {
  if (all.length > MAX_REFERRALS) {
    throw new Mistake(`a target has at most ${MAX_REFERRALS} referrals`, [MAX_REFERRALS]);
  }
  const urls = all.map(({ endpoint }) => formatEndpoint(endpoint));
  const index = urls.findIndex((url, place) => urls.indexOf(url) !== place);
  if (index >= 0) throw new Mistake(`${urls[index]!} is in referrals twice`, [index]);
  return all;
}
