import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import {
  DEFAULT_PORT,
  type Endpoint,
  formatEndpoint,
  type HostOptions,
  type HostProfile,
  hostProfileOf,
  parseEndpoint,
} from "@nvmeof/config";
import { checkTls, type DialRequest, type JobPlatform } from "@nvmeof/host-runtime";
import { DISCOVERY_NQN, type HostTransport } from "@nvmeof/nvme";
import { pcieHostTransport } from "@nvmeof/transport-pcie";
import { assert, type Clock, type Log, silentLog } from "@nvmeof/wire";
import { type Clone, keepsLoggedTimes } from "@nvmeof/workload";
import { CaptureFile, createCaptureFile } from "../capture-file.js";
import { SOCKET_TRANSPORTS } from "../fabrics/index.js";
import { startTrimmingMemory } from "../memory-trimming.js";
import { PunctualClock } from "../punctual-clock.js";
import { nodeCryptography } from "../security/cryptography.js";
import { readSecretText } from "../security/secret-text.js";
import { hostEndOf, type SharedBus } from "../shared-bus.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";
import { addressOn } from "./interface-address.js";
import { logSinkFrom, readIolog } from "./log-files.js";

/** Checks a host's options, and reads its secrets from this machine. */
export function liveProfileOf(options: HostOptions): HostProfile {
  return hostProfileOf(options, { readSecret: readSecretText, newUuid: randomUUID });
}

/** Checks what a host needs to reach the one endpoint at `url`, and starts its capture. */
export function prepareHostFor(
  url: string,
  options: HostOptions,
): { platform: JobPlatform; endpoint: Endpoint; profile: HostProfile } {
  const endpoint = parseEndpoint(url);
  const profile = liveProfileOf(options);
  checkTls(endpoint, profile);
  if (profile.pcap !== undefined) createCaptureFile(profile.pcap);
  return { platform: liveHostPlatform(options.log ?? silentLog), endpoint, profile };
}

/** This thread as a host. `bus` leads to its local drive, if it has one. */
export function liveHostPlatform(log: Log, bus?: SharedBus): JobPlatform {
  startTrimmingMemory();
  return {
    clock: wallClock,
    log,
    cryptography: nodeCryptography,
    logSink: logSinkFrom(performance.timeOrigin),
    readIolog,
    clockFor,
    dial: (request) => dialSockets(request, log),
    attachDrive({ poll }, cleanUp) {
      assert(bus, "the local drive has been started");
      const unplug = new AbortController();
      cleanUp.add(() => unplug.abort());
      return pcieHostTransport(hostEndOf(bus, poll, unplug.signal), wallClock);
    },
  };
}

function clockFor(clones: readonly Clone[]): Clock {
  // An even rate makes up for a late timer. A pause, a random gap or a log's is spoilt by one.
  const needsPunctuality = clones.some(
    ({ job }) => job.thinkNs > 0 || job.poisson || keepsLoggedTimes(job),
  );
  return needsPunctuality ? new PunctualClock() : wallClock;
}

function dialSockets(
  { endpoint, profile, cleanUp, onReached }: DialRequest,
  log: Log,
): HostTransport {
  const { scheme, host, port = DEFAULT_PORT, udp, subnqn = DISCOVERY_NQN } = endpoint;
  const { hostIface, hdrDigest, dataDigest, poll, pcap, hostnqn, tlsKey } = profile;
  const hostTraddr = profile.hostTraddr ?? (hostIface && addressOn(hostIface, host));
  const capture = pcap === undefined ? undefined : new CaptureFile(pcap, log);
  cleanUp.add(() => capture?.close());
  if (poll) cleanUp.add(startBusyPolling());
  return SOCKET_TRANSPORTS[scheme].dial({
    name: formatEndpoint({ scheme, host, port, udp }),
    peer: { host, port, udp },
    tls: tlsKey && { key: tlsKey, hostnqn, subnqn },
    ...{ hostTraddr, hdrDigest, dataDigest, poll, capture, log, onReached, cleanUp },
  });
}
