import { discover, type DiscoveryLog } from "@nvmeof/initiator";
import { SubsystemType } from "@nvmeof/nvme";
import { type Log, NvmeofError, UsageError } from "@nvmeof/wire";
import { CleanUp } from "../clean-up.js";
import { DEFAULT_PORT, type Endpoint, formatEndpoint } from "../endpoint.js";
import type { FabricAddress } from "../fabrics/fabric.js";
import { FABRICS } from "../transports.js";
import { dialFabric, hostSettingsOf, promised } from "./open-session.js";
import type { HostProfile } from "./options.js";

const MAX_NAMES_SHOWN = 3;

export interface Discovered extends DiscoveryLog {
  /** Where the discovery controller answered. */
  readonly reached: FabricAddress;
}

/** With no port in the endpoint, each of the transport's usual ports is tried in turn. */
export async function readDiscoveryLog(
  endpoint: Endpoint,
  profile: HostProfile,
  log: Log,
): Promise<Discovered> {
  const ports =
    endpoint.port === undefined ? FABRICS.get(endpoint.scheme)!.discoveryPorts : [endpoint.port];
  let failure: unknown;
  for (const port of ports) {
    const cleanUp = new CleanUp();
    let reached: FabricAddress | undefined;
    const transport = dialFabric(
      { ...endpoint, port },
      profile,
      log,
      cleanUp,
      (at) => (reached = at),
    );
    try {
      return {
        ...(await promised(discover(transport, hostSettingsOf(profile, log)))),
        reached: reached!,
      };
    } catch (error) {
      // What a port that answered had to say tells more than another's refusal.
      if (reached || !(failure instanceof NvmeofError) || failure.code === "unreachable")
        failure = error;
    } finally {
      await cleanUp.run();
    }
  }
  throw failure;
}

/** Completes an endpoint that names no subsystem, by asking discovery for the only one. */
export async function findSubsystem(
  endpoint: Endpoint,
  profile: HostProfile,
  log: Log,
  note: (note: string) => void,
): Promise<Endpoint> {
  if (endpoint.subnqn !== undefined) return { ...endpoint, port: endpoint.port ?? DEFAULT_PORT };
  const { scheme } = endpoint;
  const { entries, reached } = await readDiscoveryLog(endpoint, profile, log);
  const asked = formatEndpoint({ scheme, ...reached });
  const offers = entries.flatMap((entry) => {
    const isOffer = entry.subtype === SubsystemType.nvme;
    const address = isOffer ? FABRICS.get(scheme)!.addressOf(entry, reached) : undefined;
    return address ? [{ scheme, ...address, subnqn: entry.subnqn }] : [];
  });

  const names = [...new Set(offers.map(({ subnqn }) => subnqn))];
  if (names.length === 0) {
    throw new NvmeofError(
      "no-such-subsystem",
      `${asked} offers this host no subsystem over ${scheme}; if it admits only some hosts, ${profile.hostnqn} is not one, so check --hostnqn`,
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
  note(`discovery at ${asked} points to ${formatEndpoint(elsewhere)}`);
  return elsewhere;
}
