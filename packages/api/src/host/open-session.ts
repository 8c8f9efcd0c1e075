import { type HostSettings, Multipath } from "@nvmeof/initiator";
import {
  CaptureFile,
  hostEndOf,
  nodeCryptography,
  type SharedBus,
  startBusyPolling,
  wallClock,
} from "@nvmeof/live";
import { DISCOVERY_NQN, type HostTransport, type MessageTransport } from "@nvmeof/nvme";
import { pcieHostTransport } from "@nvmeof/transport-pcie";
import { type Log, runTask, type Task, UsageError } from "@nvmeof/wire";
import type { CleanUp } from "../clean-up.js";
import { DEFAULT_PORT, type Endpoint, formatEndpoint, LOCAL_DRIVE } from "../endpoint.js";
import type { FabricAddress } from "../fabrics/fabric.js";
import { FABRICS } from "../transports.js";
import type { HostProfile } from "./options.js";

/** All that a thread needs to reach one subsystem. */
export interface HostLink {
  readonly profile: HostProfile;
  /** On fabrics, an endpoint for each path. All name the subsystem. */
  readonly place: { readonly endpoints: readonly Endpoint[] } | { readonly bus: SharedBus };
}

/** One for each path. */
export function urlsOf({ place }: HostLink): string[] {
  return "bus" in place ? [LOCAL_DRIVE] : place.endpoints.map(formatEndpoint);
}

/** For reports: the link's transports, such as `tcp+roce`, and where it leads. */
export function describeLink(link: HostLink): { transport: string; url: string } {
  const urls = urlsOf(link);
  const schemes = new Set(urls.map((url) => url.slice(0, url.indexOf(":"))));
  return { transport: [...schemes].join("+"), url: urls.join(" and ") };
}

export function promised<T>(task: Task<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    runTask(task, (outcome) =>
      "error" in outcome ? reject(outcome.error) : resolve(outcome.value),
    );
  });
}

export function hostSettingsOf(profile: HostProfile, log: Log, subnqn = ""): HostSettings {
  const { hostnqn, hostid, timers } = profile;
  const dhchap = profile.dhchap && { ...profile.dhchap, cryptography: nodeCryptography };
  return { clock: wallClock, log, timers, subnqn, hostnqn, hostid, dhchap };
}

/** A key is never just left unused, which would send data in the clear. */
export function checkTls(scheme: string, { tlsKey }: HostProfile): void {
  if (!tlsKey || FABRICS.get(scheme)?.hasTls) return;
  throw new UsageError(`${scheme}:// has no TLS; use tcp://, or leave out --tls-key`);
}

/** An endpoint with no subsystem stands for discovery. */
export function dialFabric(
  { scheme, host, port = DEFAULT_PORT, udp, subnqn = DISCOVERY_NQN }: Endpoint,
  { hostTraddr, hdrDigest, dataDigest, poll, pcap, hostnqn, tlsKey }: HostProfile,
  log: Log,
  cleanUp: CleanUp,
  onReached?: (address: FabricAddress) => void,
): MessageTransport {
  const capture = pcap === undefined ? undefined : new CaptureFile(pcap, log);
  cleanUp.add(() => capture?.close());
  const name = formatEndpoint({ scheme, host, port, udp });
  const request = { name, peer: { host, port, udp }, hostTraddr, hdrDigest, dataDigest, poll };
  return FABRICS.get(scheme)!.dial({
    ...request,
    tls: tlsKey && { key: tlsKey, hostnqn, subnqn },
    capture,
    log,
    onReached,
    onCleanUp: (close) => cleanUp.add(close),
  });
}

/** Paths that have yet to connect. `cleanUp` closes them. */
export function openPaths({ profile, place }: HostLink, log: Log, cleanUp: CleanUp): Multipath {
  let transports: HostTransport[];
  if ("bus" in place) {
    const unplug = new AbortController();
    cleanUp.add(() => unplug.abort());
    transports = [pcieHostTransport(hostEndOf(place.bus, profile.poll, unplug.signal), wallClock)];
  } else {
    transports = place.endpoints.map((endpoint) => dialFabric(endpoint, profile, log, cleanUp));
    if (profile.poll) cleanUp.add(startBusyPolling());
  }
  const subnqn = "bus" in place ? undefined : place.endpoints[0]!.subnqn;
  const subsystem = new Multipath(transports, hostSettingsOf(profile, log, subnqn));
  cleanUp.add(() => promised(subsystem.close()));
  return subsystem;
}
