/** What a world supplies to a host. `live` has sockets and threads, and `simulator` a model of them. */

import type { Cryptography } from "@nvmeof/authentication";
import type { Endpoint, FabricAddress, HostProfile } from "@nvmeof/config";
import type { HostTransport } from "@nvmeof/nvme";
import type { CleanUp, Clock, Log } from "@nvmeof/wire";
import type { BlockDevice, Clone, LogSink, ReadIolog } from "@nvmeof/workload";

export interface DialRequest {
  /** With no subsystem, it stands for discovery. */
  readonly endpoint: Endpoint;
  readonly profile: HostProfile;
  /** Takes what must be closed once the transport's queues are. */
  readonly cleanUp: CleanUp;
  /** Told the address that the endpoint's name led to. */
  readonly onReached?: (address: FabricAddress) => void;
}

export interface HostPlatform {
  readonly clock: Clock;
  readonly log: Log;
  /** A platform whose hosts have no secrets needs none. */
  readonly cryptography?: Cryptography;
  /** The way to an endpoint on a fabric. Nothing is sent until a queue is opened on it. */
  dial(request: DialRequest): HostTransport;
  /** The way to the drive that is in this host. */
  attachDrive(profile: HostProfile, cleanUp: CleanUp): HostTransport;
}

/** One clone's use of one namespace. */
export interface DiskUse {
  readonly clone: Clone;
  /** The clone's place among all of its host's, over all phases. */
  readonly place: number;
  readonly nsid: number;
  /** An I/O that is longer than this takes several commands. */
  readonly maxTransferBytes: number;
}

/** What a host needs beside that, to run jobs. */
export interface JobPlatform extends HostPlatform {
  /** What the host's driver will ask for at most, however much the jobs could use. */
  readonly maxIoQueues?: number;
  readonly maxQueueEntries?: number;
  readonly logSink?: LogSink;
  readonly readIolog?: ReadIolog;
  /** A finer clock than `clock`, for clones that need one. */
  clockFor?(clones: readonly Clone[]): Clock;
  /** Stands between a clone and its disk. The model charges CPU time here, and times each I/O. */
  wrapDisk?(disk: BlockDevice, use: DiskUse): BlockDevice;
}
