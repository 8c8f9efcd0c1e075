import { type HostOptions, LOCAL_DRIVE, type NamespaceOptions } from "@nvmeof/config";
import { findPaths, type HostLink, pathsIn } from "@nvmeof/host-runtime";
import { type CleanUp, silentLog, type Task } from "@nvmeof/wire";
import { createCaptureFile } from "../capture-file.js";
import type { SharedBus } from "../shared-bus.js";
import { startLocalDrive } from "../target/target-threads.js";
import { liveHostPlatform, liveProfileOf } from "./host-platform.js";

export interface Wanted {
  /** How many hosts will connect. Each gets a controller of its own on each path. */
  readonly hosts: number;
  /** What the local drive should hold, if that is the target. */
  readonly namespaces: () => readonly NamespaceOptions[];
}

export interface FoundTarget {
  readonly link: HostLink;
  /** To the local drive, one for each host. Empty on a fabric. */
  readonly buses: readonly SharedBus[];
}

/** Turns URLs into a way to one subsystem: by discovery, or by starting the local drive. */
export function* locate(
  urls: string | readonly string[],
  options: HostOptions,
  { hosts, namespaces }: Wanted,
  cleanUp: CleanUp,
): Task<FoundTarget> {
  const { log = silentLog, onNote } = options;
  const profile = liveProfileOf(options);
  const given = pathsIn(urls, profile);
  if (given === LOCAL_DRIVE) {
    const request = { namespaces: namespaces(), controllers: hosts, poll: profile.poll, log };
    return { link: { profile, paths: given }, buses: yield* startLocalDrive(request, cleanUp) };
  }
  if (profile.pcap !== undefined) createCaptureFile(profile.pcap);
  const paths = yield* findPaths(liveHostPlatform(log), given, profile, onNote);
  return { link: { profile, paths }, buses: [] };
}
