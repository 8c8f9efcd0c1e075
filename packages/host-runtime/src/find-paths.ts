/** From the URLs that a user gives to the paths that a host takes. */

import {
  addressingOf,
  type Endpoint,
  formatEndpoint,
  type HostProfile,
  isLocalDrive,
  LOCAL_DRIVE,
  parseEndpoint,
} from "@nvmeof/config";
import { type Task, UsageError } from "@nvmeof/wire";
import { findSubsystem } from "./find-subsystem.js";
import type { HostLink } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";

/** A key is never just left unused, which would send data in the clear. */
export function checkTls({ scheme }: Endpoint, { tlsKey }: HostProfile): void {
  if (!tlsKey || addressingOf(scheme).hasTls) return;
  throw new UsageError(`${scheme}:// has no TLS; use tcp://, or leave out \`tlsKey\``);
}

/** Checks what can be checked before any packet is sent. */
export function pathsIn(
  given: string | readonly string[],
  profile: HostProfile,
): HostLink["paths"] {
  const urls = [given].flat();
  if (urls.length === 0) throw new UsageError("give at least one target");
  if (urls.some(isLocalDrive)) {
    checkLocal(urls, profile);
    return LOCAL_DRIVE;
  }
  const endpoints = urls.map(parseEndpoint);
  for (const endpoint of endpoints) checkTls(endpoint, profile);
  return endpoints;
}

function checkLocal(urls: readonly string[], { pcap, dhchap, tlsKey }: HostProfile): void {
  if (urls.length > 1) throw new UsageError(`${LOCAL_DRIVE} is a local drive, with no other path`);
  if (pcap !== undefined) {
    throw new UsageError(`${LOCAL_DRIVE} sends no packets to capture; leave out \`pcap\``);
  }
  if (dhchap ?? tlsKey) {
    throw new UsageError(`${LOCAL_DRIVE} has no authentication and no TLS; leave the secrets out`);
  }
}

/** Asks discovery for the subsystem of each endpoint that names none. All must lead to the same. */
export function* findPaths(
  platform: HostPlatform,
  given: readonly Endpoint[],
  profile: HostProfile,
  onNote?: (note: string) => void,
): Task<Endpoint[]> {
  const endpoints: Endpoint[] = [];
  for (const each of given) endpoints.push(yield* findSubsystem(platform, each, profile, onNote));

  const urls = endpoints.map(formatEndpoint);
  const other = endpoints.findIndex(({ subnqn }) => subnqn !== endpoints[0]!.subnqn);
  if (other >= 0) {
    const message = `${urls[0]!} and ${urls[other]!} are not paths to one subsystem`;
    throw new UsageError(message, "path-mismatch");
  }
  const twice = urls.find((url, index) => urls.indexOf(url) !== index);
  if (twice !== undefined) throw new UsageError(`${twice} is given twice; give each path once`);
  return endpoints;
}
