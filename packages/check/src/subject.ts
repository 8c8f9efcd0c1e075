import type { Endpoint, HostProfile } from "@nvmeof/config";
import type { HostPlatform } from "@nvmeof/host-runtime";

/** The target that is being checked, and the way to it. */
export interface Subject {
  readonly platform: HostPlatform;
  readonly profile: HostProfile;
  /** The subsystem, with its NQN. Or else why there is none to check. */
  readonly subsystem: Endpoint | string;
  /** The discovery service. Or else why there is none to check. */
  readonly discovery: Endpoint | string;
  /** A TLS key is made for one subsystem, so discovery is reached without it unless it insists. */
  readonly isDiscoverySecure?: boolean;
  readonly allowWrites: boolean;
  /** The longest wait for any one answer. */
  readonly patienceNs: number;
}
