import { addressingOf, formatEndpoint, MAX_REFERRALS, type ReferralSpec } from "@nvmeof/config";
import type { Directory, Referral } from "@nvmeof/controller";
import { ipTransportAddress, SecurityType } from "@nvmeof/nvme";
import { rdmaAddressOf } from "@nvmeof/transport-rdma";
import { UsageError } from "@nvmeof/wire";
import type { ReferralStatus } from "./status.js";

/** The other discovery services that a running target sends hosts to, oldest first. */
export class Referrals {
  readonly #directory: Directory;
  readonly #byUrl = new Map<string, ReferralSpec>();

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(): ReferralStatus[] {
    return [...this.#byUrl].map(([url, { tls }]) => ({ url, tls }));
  }

  find({ endpoint }: ReferralSpec): ReferralStatus {
    const url = formatEndpoint(endpoint);
    const spec = this.#byUrl.get(url);
    if (!spec) throw new UsageError(`there is no referral to ${url}`, "not-found");
    return { url, tls: spec.tls };
  }

  add(spec: ReferralSpec): ReferralStatus {
    const url = formatEndpoint(spec.endpoint);
    if (this.#byUrl.has(url)) {
      throw new UsageError(`there is a referral to ${url} already`, "already-exists");
    }
    if (this.#byUrl.size === MAX_REFERRALS) {
      throw new UsageError(`a target has at most ${MAX_REFERRALS} referrals`);
    }
    this.#byUrl.set(url, spec);
    this.#publish();
    return this.find(spec);
  }

  remove(spec: ReferralSpec): ReferralStatus {
    const last = this.find(spec);
    this.#byUrl.delete(last.url);
    this.#publish();
    return last;
  }

  #publish(): void {
    this.#directory.setReferrals([...this.#byUrl.values()].map(referralOf));
  }
}

function referralOf({ endpoint: { scheme, host, port }, tls }: ReferralSpec): Referral {
  const { trtype, prtype } = addressingOf(scheme);
  const place = { trtype, ...ipTransportAddress(host), trsvcid: String(port) };
  if (prtype !== undefined) return { ...place, tsas: rdmaAddressOf(prtype) };
  if (!tls) return place;
  const secureChannel = tls === "optional" ? tls : "required";
  return { ...place, secureChannel, tsas: Uint8Array.of(SecurityType.tls13) };
}
