import type { DhchapSecrets, HostDhchap } from "@nvmeof/authentication";
import { type Endpoint, formatEndpoint, type HostProfile, LOCAL_DRIVE } from "@nvmeof/config";
import { type HostSettings, Multipath } from "@nvmeof/initiator";
import type { HostTransport } from "@nvmeof/nvme";
import { assert, type CleanUp } from "@nvmeof/wire";
import type { HostPlatform } from "./platform.js";

/** All that a host needs to reach one subsystem, as plain data that can go to another thread. */
export interface HostLink {
  readonly profile: HostProfile;
  /** On fabrics, an endpoint for each path. All name the subsystem. */
  readonly paths: readonly Endpoint[] | typeof LOCAL_DRIVE;
}

/** One for each path. */
export function urlsOf({ paths }: HostLink): string[] {
  return paths === LOCAL_DRIVE ? [LOCAL_DRIVE] : paths.map(formatEndpoint);
}

/** For reports: the link's transports, such as `tcp+roce`, and where it leads. */
export function describeLink(link: HostLink): { transport: string; url: string } {
  const urls = urlsOf(link);
  const schemes = new Set(urls.map((url) => url.slice(0, url.indexOf(":"))));
  return { transport: [...schemes].join("+"), url: urls.join(" and ") };
}

export function dhchapOn({ cryptography }: HostPlatform, secrets: DhchapSecrets): HostDhchap {
  assert(cryptography, "a platform that reads secrets has cryptography");
  return { ...secrets, cryptography };
}

export function hostSettingsOf(
  platform: HostPlatform,
  profile: HostProfile,
  subnqn = "",
): HostSettings {
  const { clock, log } = platform;
  const { hostnqn, hostid, timers, iopolicy } = profile;
  const dhchap = profile.dhchap && dhchapOn(platform, profile.dhchap);
  return { clock, log, timers, iopolicy, subnqn, hostnqn, hostid, dhchap };
}

/** The way along each path of a link, and the settings of a host that takes them. */
export function dialLink(
  platform: HostPlatform,
  { profile, paths }: HostLink,
  cleanUp: CleanUp,
): [HostTransport[], HostSettings] {
  if (paths === LOCAL_DRIVE) {
    return [[platform.attachDrive(profile, cleanUp)], hostSettingsOf(platform, profile)];
  }
  const transports = paths.map((endpoint) => platform.dial({ endpoint, profile, cleanUp }));
  return [transports, hostSettingsOf(platform, profile, paths[0]!.subnqn)];
}

/** Paths that have yet to connect. `cleanUp` closes them. */
export function openPaths(platform: HostPlatform, link: HostLink, cleanUp: CleanUp): Multipath {
  const subsystem = new Multipath(...dialLink(platform, link, cleanUp));
  cleanUp.add(() => subsystem.close());
  return subsystem;
}
