/** From the URL that a user gives to the discovery service and the subsystem that are checked. */

import { addressingOf, type Endpoint, formatEndpoint, type HostProfile } from "@nvmeof/config";
import { findSubsystem, type HostPlatform, openPaths } from "@nvmeof/host-runtime";
import { ConnectDemand, DISCOVERY_NQN } from "@nvmeof/nvme";
import { CleanUp, ignoringFailure, NvmeofError, type Task, UsageError } from "@nvmeof/wire";
import { Breach, Skip } from "./evidence.js";
import { Probe, type Approach } from "./probe.js";
import type { Subject } from "./subject.js";

export interface SubjectRequest {
  readonly platform: HostPlatform;
  readonly endpoint: Endpoint;
  readonly profile: HostProfile;
  readonly allowWrites: boolean;
  readonly patienceNs: number;
  readonly onNote?: (note: string) => void;
}

/** Throws, as a host that tried to connect would, if there is nothing to check. */
export function* findSubject(request: SubjectRequest): Task<Subject> {
  const { platform, endpoint, profile, allowWrites, patienceNs, onNote } = request;
  const subsystem = "the URL names the discovery service, and no subsystem";
  const blank = { platform, profile, allowWrites, patienceNs, subsystem };
  const isNamed = endpoint.subnqn !== undefined && endpoint.subnqn !== DISCOVERY_NQN;
  const found = yield* withDiscovery(blank, endpoint);
  const hasDiscovery = typeof found.discovery !== "string";
  if (hasDiscovery && endpoint.subnqn === DISCOVERY_NQN) return found;

  let chosen: Endpoint;
  try {
    const asked = isNamed ? endpoint : { ...endpoint, subnqn: undefined };
    // Among several, a subsystem that may be written to is the user's to choose.
    chosen = yield* findSubsystem(platform, asked, profile, onNote, !allowWrites);
  } catch (error) {
    if (!hasDiscovery || !(error instanceof NvmeofError) || error instanceof UsageError)
      throw error;
    onNote?.(`checking discovery alone: ${error.message}`);
    return { ...found, subsystem: "discovery led to no subsystem; name one in the URL" };
  }
  const subject = { ...found, subsystem: chosen };
  if (!(yield* admits(subject))) yield* explainRefusal(subject, chosen);
  return subject;
}

/** Whether a Connect succeeds, with all the authentication that either side wants. */
export function* admits(subject: Subject, approach: Approach = {}): Task<boolean> {
  const probe = new Probe(subject, false);
  try {
    const controller = yield* probe.open(approach);
    const { dw0 } = yield* controller.connect();
    const isProved =
      (dw0 & ConnectDemand.authenticate) !== 0 || controller.admin.transport.provesPeer;
    return (
      isProved === true || approach.discovery === true || !subject.profile.dhchap?.controllerSecret
    );
  } catch (error) {
    if (error instanceof Breach || error instanceof Skip) return false;
    throw error;
  } finally {
    yield* ignoringFailure(probe.cleanUp.run());
  }
}

/** Looks at the URL's port, or else at the transport's usual ones. */
function* withDiscovery(blank: Omit<Subject, "discovery">, endpoint: Endpoint): Task<Subject> {
  const { scheme, port } = endpoint;
  const ports = port === undefined ? addressingOf(scheme).discoveryPorts : [port];
  const places = ports.map((each) => ({ ...endpoint, port: each, subnqn: undefined }));
  for (const discovery of places) {
    for (const isDiscoverySecure of blank.profile.tlsKey ? [false, true] : [false]) {
      const subject = { ...blank, discovery, isDiscoverySecure };
      if (yield* admits(subject, { discovery: true })) return subject;
    }
  }
  const where = places.map(formatEndpoint).join(" or ");
  return { ...blank, discovery: `no discovery service answers at ${where}` };
}

/** Our ordinary host tries too, as its errors say what to do. If it gets in, the checks go ahead. */
function* explainRefusal({ platform, profile }: Subject, endpoint: Endpoint): Task<void> {
  const cleanUp = new CleanUp(platform.clock);
  try {
    yield* openPaths(platform, { profile, paths: [endpoint] }, cleanUp).identify();
  } finally {
    yield* ignoringFailure(cleanUp.run());
  }
}
