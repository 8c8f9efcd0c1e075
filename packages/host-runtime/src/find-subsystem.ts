import {
  addressingOf,
  DEFAULT_PORT,
  type Endpoint,
  type FabricAddress,
  formatEndpoint,
  type HostProfile,
  type Scheme,
} from "@nvmeof/config";
import { discover, type DiscoveryLog } from "@nvmeof/initiator";
import { type DiscoveryEntry, SubsystemType, TransportType } from "@nvmeof/nvme";
import { ProviderType, RdmaAddress } from "@nvmeof/transport-rdma";
import { CleanUp, NvmeofError, type Task, UsageError } from "@nvmeof/wire";
import { hostSettingsOf } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";

const MAX_NAMES_SHOWN = 3;
const WILDCARDS = ["0.0.0.0", "::"];

export interface Discovered extends DiscoveryLog {
  /** Where the discovery controller answered. */
  readonly reached: FabricAddress;
}

/** With no port in the endpoint, each of the transport's usual ports is tried in turn. */
export function* readDiscoveryLog(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
): Task<Discovered> {
  const ports =
    endpoint.port === undefined ? addressingOf(endpoint.scheme).discoveryPorts : [endpoint.port];
  let failure: unknown;
  for (const port of ports) {
    const cleanUp = new CleanUp(platform.clock);
    let reached: FabricAddress | undefined;
    const transport = platform.dial({
      endpoint: { ...endpoint, port, subnqn: undefined },
      profile,
      cleanUp,
      onReached: (address) => (reached = address),
    });
    try {
      const log = yield* discover(transport, hostSettingsOf(platform, profile));
      return { ...log, reached: reached! };
    } catch (error) {
      // What a port that answered had to say tells more than another's refusal.
      if (reached || !(failure instanceof NvmeofError) || failure.code === "unreachable")
        failure = error;
    } finally {
      yield* cleanUp.run();
    }
  }
  throw failure;
}

/** Where an entry that was read at `reached` leads, if it is of the transport `scheme`. */
function addressIn(
  { trtype, tsas, traddr, trsvcid }: DiscoveryEntry,
  scheme: Scheme,
  reached: FabricAddress,
): FabricAddress | undefined {
  const own = addressingOf(scheme);
  if (trtype !== own.trtype) return undefined;
  // An entry has only World Wide Names, so it is looked for on the fabric where it was read.
  if (trtype === TransportType.fc) return reached;
  if (trtype === TransportType.rdma) {
    // Linux's entries name no provider, and so fit every one.
    const { prtype } = RdmaAddress.decode(tsas);
    if (prtype > ProviderType.unspecified && prtype !== own.prtype) return undefined;
  }
  const port = Number(trsvcid);
  if (!Number.isInteger(port) || port <= 0 || port > 0xffff) return undefined;
  // An entry has no field for a UDP port, so the one that led to discovery is kept.
  return { host: WILDCARDS.includes(traddr) ? reached.host : traddr, port, udp: reached.udp };
}

/** Completes an endpoint that names no subsystem, by asking discovery for the only one. */
export function* findSubsystem(
  platform: HostPlatform,
  endpoint: Endpoint,
  profile: HostProfile,
  onNote?: (note: string) => void,
): Task<Endpoint> {
  if (endpoint.subnqn !== undefined) return { ...endpoint, port: endpoint.port ?? DEFAULT_PORT };
  const { scheme } = endpoint;
  const { entries, reached } = yield* readDiscoveryLog(platform, endpoint, profile);
  const asked = formatEndpoint({ scheme, ...reached });
  const offers = entries.flatMap((entry) => {
    const isOffer = entry.subtype === SubsystemType.nvme;
    const address = isOffer ? addressIn(entry, scheme, reached) : undefined;
    return address ? [{ scheme, ...address, subnqn: entry.subnqn }] : [];
  });

  const names = [...new Set(offers.map(({ subnqn }) => subnqn))];
  if (names.length === 0) {
    throw new NvmeofError(
      "no-such-subsystem",
      `${asked} offers this host no subsystem over ${scheme}; if it admits only some hosts, ${profile.hostnqn} is not one, so check \`hostnqn\``,
    );
  }
  if (names.length > 1) {
    const shown =
      names.slice(0, MAX_NAMES_SHOWN).join(", ") + (names.length > MAX_NAMES_SHOWN ? ", …" : "");
    throw new UsageError(
      `${asked} has ${names.length} subsystems (${shown}); pick one with ${formatEndpoint({ scheme, ...reached, subnqn: "NQN" })}`,
    );
  }
  const here = offers.filter(({ host }) => host === reached.host);
  const same = here.find(({ port }) => port === reached.port);
  if (same) return same;
  const elsewhere = here[0] ?? offers[0]!;
  onNote?.(`discovery at ${asked} points to ${formatEndpoint(elsewhere)}`);
  return elsewhere;
}
