import {
  addressingOf,
  type Endpoint,
  type FabricAddress,
  type HostProfile,
  isWildcard,
} from "@nvmeof/config";
import { discover, type DiscoveryLog } from "@nvmeof/initiator";
import { type DiscoveryEntry, TransportType } from "@nvmeof/nvme";
import { ProviderType, RdmaAddress } from "@nvmeof/transport-rdma";
import { CleanUp, NvmeofError, type Task } from "@nvmeof/wire";
import { hostSettingsOf } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";

/** An IP address or a name. An empty one would be dialled as this machine. */
const IP_HOST = /^[\w.:%-]+$/;

export interface Discovered extends DiscoveryLog {
  /** Where the discovery controller answered. */
  readonly reached: Endpoint;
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
      return { ...log, reached: { scheme: endpoint.scheme, ...reached! } };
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

/** Where an entry that was read at `reached` leads, if it is of the same transport. */
export function addressIn(
  { trtype, tsas, traddr, trsvcid }: DiscoveryEntry,
  reached: Endpoint,
): Endpoint | undefined {
  const { scheme, udp } = reached;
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
  if (!Number.isInteger(port) || port <= 0 || port > 0xffff || !IP_HOST.test(traddr))
    return undefined;
  // An entry has no field for a UDP port, so the one that led to discovery is kept.
  return { scheme, host: isWildcard(traddr) ? reached.host : traddr, port, udp };
}
