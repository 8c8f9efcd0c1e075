import type { FaultKind } from "@nvmeof/controller/fault-kind";
import type { Log } from "@nvmeof/wire";
import type { Size } from "../checks.js";
import type { SecretOptions } from "../secrets.js";

export interface NamespaceOptions {
  /** 1 GiB unless given. An image is created or extended to this, and one that is larger stays so. */
  readonly size?: Size;
  /** A raw image to keep the data in, in place of memory. */
  readonly file?: string;
  /** Keep no data at all. */
  readonly null?: boolean;
  /** 512, the default, or 4096. */
  readonly blockSize?: Size;
  readonly nsid?: number;
  readonly uuid?: string;
  /** 32 hex digits, with or without dashes. The UUID's bytes unless given. */
  readonly nguid?: string;
  /** From 1, the default, to 65,535. */
  readonly anaGroup?: number;
  /** Hosts see it as write protected. */
  readonly readOnly?: boolean;
  /** Jobs may overwrite it without `allowWrites`. Memory and null are scratch unless told. */
  readonly scratch?: boolean;
}

export interface SubsystemOptions {
  readonly nqn?: string;
  /** Each as options, or as the text that `--namespace` takes. One of 1 GiB unless given. */
  readonly namespaces?: readonly (NamespaceOptions | string)[];
  /** Up to 20 ASCII characters. Follows from the NQN unless given. */
  readonly serial?: string;
  /** Up to 40 ASCII characters. With another model, our initiator guards it as a real disk. */
  readonly model?: string;
  /**
   * The NQNs of the only hosts that may connect and discover it, or `*` for all. Unless given, the
   * hosts that have secrets, or all if none has.
   */
  readonly allowedHosts?: readonly string[];
  /** The range of its controller IDs: 1 to 65,519 unless given. */
  readonly cntlidMin?: number;
  readonly cntlidMax?: number;
  /** The only listeners that serve it, each by its name or its URL. All unless given. */
  readonly listeners?: readonly string[];
}

export type AnaStateName =
  "optimized" | "non-optimized" | "inaccessible" | "persistent-loss" | "change";

export interface ListenerOptions {
  /** Port 0 takes a free port. */
  readonly url: string;
  /** Stands for the URL wherever a listener is named, which helps when its port is not known yet. */
  readonly name?: string;
  /** The state of each ANA group through this listener. Those left out are optimized. */
  readonly ana?: Readonly<Record<number, AnaStateName>>;
  /** Hosts must use TLS with the `tlsKey` that `hosts` gives them, or if `optional`, may. For tcp://. */
  readonly tls?: boolean | "optional";
}

/** One host's secrets. With a `dhchapSecret` it must authenticate, and with a `tlsKey` use TLS. */
export interface KnownHostOptions extends SecretOptions {
  readonly nqn: string;
  /** `sha256`, `sha384` or `sha512`. */
  readonly dhchapHash?: string;
  /** `null`, or `ffdhe2048` to `ffdhe8192`. */
  readonly dhchapGroup?: string;
}

export type { FaultKind };

export type HealthWarning = "spare" | "temperature" | "reliability";

export interface FaultOptions {
  /** `status` unless given. */
  readonly kind?: FaultKind;
  /** A name such as `unrecovered-read-error`, or a status code type and code such as 0x281. */
  readonly status?: string | number;
  /** Whether the status says Do Not Retry. Unless given, all do but path and transient errors. */
  readonly dnr?: boolean;
  /** What a `health` fault warns of. `reliability` unless given. */
  readonly warning?: HealthWarning;
  /**
   * How long the fault lasts, or for `delay`, how long each command waits: text such as `10s` or
   * `50ms`, or a number of milliseconds. Until it is cleared unless given.
   */
  readonly duration?: string | number;
  /** A name such as `read` or `identify`, or an I/O opcode. Every I/O command unless given. */
  readonly opcode?: string | number;
  readonly subsystem?: string;
  readonly nsid?: number;
  /** A host NQN. */
  readonly host?: string;
  /** A listener's name or URL. */
  readonly listener?: string;
  /** One block, or a range such as `2048-4095`, ends included. Any overlap matches. */
  readonly lba?: string | number;
  /** From 0 to 1: how likely a match is to count. */
  readonly chance?: number;
  /** Matches that pass before it fires. */
  readonly skip?: number;
  /** How often it fires. */
  readonly count?: number;
}

/** Whether a TCP host may, must or cannot have a digest. */
export type DigestPolicy = "allowed" | "required" | "refused";

export interface TargetLimits {
  /** Queues of all hosts together, admin queues included. 100,000 unless given. */
  readonly maxConnections?: number;
  /**
   * What all connections together may keep in memory, from 64 MiB up. Beyond it, those that hold
   * the most are ended. A quarter of the machine's memory, up to 8 GiB, unless given.
   */
  readonly maxBufferedSize?: Size;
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
  /** `allowed` unless given. */
  readonly headerDigest?: DigestPolicy;
  /** `allowed` unless given. */
  readonly dataDigest?: DigestPolicy;
}

export interface TargetOptions extends Omit<SubsystemOptions, "listeners"> {
  /** `tcp://127.0.0.1:4420` unless given. Port 0 takes a free port. */
  readonly listen?: readonly (ListenerOptions | string)[];
  /** For several subsystems, in place of `nqn`, `namespaces` and the other options of one. */
  readonly subsystems?: readonly SubsystemOptions[];
  /** The hosts that have secrets. A subsystem with no `allowedHosts` admits only these. */
  readonly hosts?: readonly KnownHostOptions[];
  /** Armed from the start. Each as options, or as the text that `ctl fault add` takes. */
  readonly faults?: readonly (FaultOptions | string)[];
  /** Seeds each fault's `chance`. 1 unless given. */
  readonly seed?: number;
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
