import type { Log } from "@nvmeof/wire";
import type { Size } from "../checks.js";

export interface NamespaceOptions {
  /** 1 GiB unless given, or the size of an image that exists. */
  readonly size?: Size;
  /** A raw image to keep the data in, in place of memory. */
  readonly file?: string;
  /** Keep no data at all. */
  readonly null?: boolean;
  /** 512, the default, or 4096. */
  readonly blockSize?: Size;
  readonly nsid?: number;
  readonly uuid?: string;
}

export interface SubsystemOptions {
  readonly nqn?: string;
  /** Each as options, or as the text that `--namespace` takes. One of 1 GiB unless given. */
  readonly namespaces?: readonly (NamespaceOptions | string)[];
}

export interface TargetLimits {
  /** I/O queues for each controller. 65,535 unless given. */
  readonly maxIoQueues?: number;
  /** Entries in an I/O queue, which is MQES + 1. 65,536 unless given. */
  readonly maxQueueSize?: number;
  /** MDTS in bytes. 1 MiB unless given. */
  readonly maxTransferSize?: Size;
  /** Write data that a command may carry with it. 16 KiB on TCP unless given. */
  readonly inCapsuleSize?: Size;
  /** TCP's MAXH2CDATA. 1 MiB unless given. */
  readonly maxH2cDataSize?: Size;
}

export interface TargetOptions extends SubsystemOptions {
  /** `tcp://127.0.0.1:4420` unless given. Port 0 takes a free port. */
  readonly listen?: readonly string[];
  /** For several subsystems, in place of `nqn` and `namespaces`. */
  readonly subsystems?: readonly SubsystemOptions[];
  readonly limits?: TargetLimits;
  /** What all memory namespaces together may hold. Half of the machine's memory unless given. */
  readonly memoryCap?: Size;
  /** Writes the traffic to this capture file. */
  readonly pcap?: string;
  /** Spends a core to cut latency. */
  readonly poll?: boolean;
  /** A pino logger, or anything with its `debug`, `info` and `warn`. */
  readonly log?: Log;
}
