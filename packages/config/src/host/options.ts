import { isIP } from "node:net";
import { DEFAULT_TIMERS, type Timers } from "@nvmeof/initiator";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES } from "@nvmeof/nvme";
import { isUuid, type Log, NS_PER_S, UsageError } from "@nvmeof/wire";
import { checkNqn, checkUuid, checkWhole } from "../checks.js";
import { type SecretOptions, type SecretReader, type Secrets, secretsOf } from "../secrets.js";

/** Named as nvme-cli's flags are. Times are in seconds, and may have fractions. */
export interface HostOptions extends SecretOptions {
  /** Made from `hostid` unless given. */
  readonly hostnqn?: string;
  /** A UUID. Taken from `hostnqn` if that holds one, and otherwise random, unless given. */
  readonly hostid?: string;
  /** The local address to connect from. */
  readonly hostTraddr?: string;
  readonly nrIoQueues?: number;
  /** Entries in each I/O queue, which holds one command fewer. */
  readonly queueSize?: number;
  /** 5 unless given; 0 turns keep-alive off. */
  readonly keepAliveTmo?: number;
  /** 10 unless given. */
  readonly reconnectDelay?: number;
  /** How long to go on reconnecting: 600 unless given, 0 for not at all, -1 for ever. */
  readonly ctrlLossTmo?: number;
  /** How long I/O waits for a reconnect; with -1, the default, as long as reconnecting lasts. */
  readonly fastIoFailTmo?: number;
  /** 30 unless given. */
  readonly ioTimeout?: number;
  readonly hdrDigest?: boolean;
  readonly dataDigest?: boolean;
  /** Writes the traffic to this capture file. */
  readonly pcap?: string;
  /** Spends a core to cut latency. */
  readonly poll?: boolean;
  /** A pino logger, or anything with its `debug`, `info` and `warn`. */
  readonly log?: Log;
  /** Told of each choice that was made for the caller, such as which address to use. */
  readonly onNote?: (note: string) => void;
}

export const HOST_OPTION_NAMES: readonly (keyof HostOptions)[] = [
  "hostnqn",
  "hostid",
  "hostTraddr",
  "nrIoQueues",
  "queueSize",
  "keepAliveTmo",
  "reconnectDelay",
  "ctrlLossTmo",
  "fastIoFailTmo",
  "ioTimeout",
  "hdrDigest",
  "dataDigest",
  "dhchapSecret",
  "dhchapCtrlSecret",
  "tlsKey",
  "pcap",
  "poll",
  "log",
  "onNote",
];

/** Checked options, as plain data that can go to another thread. */
export interface HostProfile extends Secrets {
  readonly hostnqn: string;
  readonly hostid: string;
  readonly hostTraddr: string | undefined;
  readonly nrIoQueues: number | undefined;
  readonly queueSize: number | undefined;
  readonly timers: Timers;
  readonly hdrDigest: boolean;
  readonly dataDigest: boolean;
  readonly pcap: string | undefined;
  readonly poll: boolean;
}

const UUID_NQN_PREFIX = "nqn.2014-08.org.nvmexpress:uuid:";
/** KATO is a dword of milliseconds. */
const MAX_SECONDS = 4_000_000;
const MIN_SECONDS = 0.01;

/** `special` holds the values that are no plain duration, with what each stands for. */
function timeNs(
  name: string,
  seconds: number | undefined,
  special: ReadonlyMap<number, number> = new Map(),
): number | undefined {
  if (seconds === undefined) return undefined;
  if (seconds >= MIN_SECONDS && seconds <= MAX_SECONDS) return seconds * NS_PER_S;
  if (special.has(seconds)) return special.get(seconds);
  const choices = [...special.keys(), `from ${MIN_SECONDS} to ${MAX_SECONDS} seconds`].join(
    ", or ",
  );
  throw new UsageError(`${name} must be ${choices}; not ${seconds}`);
}

function timersOf(options: HostOptions): Timers {
  const zero = new Map([[0, 0]]);
  const zeroOrEndless = new Map([...zero, [-1, Infinity]]);
  const usual = DEFAULT_TIMERS;
  return {
    keepAliveNs: timeNs("keep-alive-tmo", options.keepAliveTmo, zero) ?? usual.keepAliveNs,
    ioTimeoutNs: timeNs("io-timeout", options.ioTimeout) ?? usual.ioTimeoutNs,
    reconnectDelayNs: timeNs("reconnect-delay", options.reconnectDelay) ?? usual.reconnectDelayNs,
    controllerLossNs:
      timeNs("ctrl-loss-tmo", options.ctrlLossTmo, zeroOrEndless) ?? usual.controllerLossNs,
    fastIoFailNs:
      timeNs("fast-io-fail-tmo", options.fastIoFailTmo, zeroOrEndless) ?? usual.fastIoFailNs,
  };
}

export function hostSecretsOf(options: SecretOptions, readSecret: SecretReader): Secrets {
  const nameOf = (name: string): string => name.replace(/[A-Z]/g, (c) => `-${c.toLowerCase()}`);
  return secretsOf(options, nameOf, readSecret);
}

/** What a host's options may leave to the machine that it runs on. */
export interface HostSources {
  readonly readSecret: SecretReader;
  readonly newUuid: () => string;
}

export function hostProfileOf(
  options: HostOptions,
  { readSecret, newUuid }: HostSources,
): HostProfile {
  const { hostnqn, hostTraddr, nrIoQueues, queueSize } = options;
  const inNqn = hostnqn?.startsWith(UUID_NQN_PREFIX) ? hostnqn.slice(UUID_NQN_PREFIX.length) : "";
  const hostid = checkUuid("hostid", options.hostid ?? (isUuid(inNqn) ? inNqn : newUuid()));
  if (hostTraddr !== undefined && !isIP(hostTraddr)) {
    throw new UsageError(`host-traddr must be an IP address of this machine, not "${hostTraddr}"`);
  }
  if (nrIoQueues !== undefined) checkWhole("nr-io-queues", nrIoQueues, 1, MAX_IO_QUEUES);
  if (queueSize !== undefined) checkWhole("queue-size", queueSize, 2, MAX_QUEUE_ENTRIES);
  const secrets = hostSecretsOf(options, readSecret);
  if ((secrets.dhchap ?? secrets.tlsKey) && (hostnqn ?? options.hostid) === undefined) {
    throw new UsageError("a target knows a secret by its host's NQN, so give --hostnqn too");
  }
  return {
    ...secrets,
    hostnqn: checkNqn("hostnqn", hostnqn ?? UUID_NQN_PREFIX + hostid),
    hostid,
    hostTraddr,
    nrIoQueues,
    queueSize,
    timers: timersOf(options),
    hdrDigest: options.hdrDigest ?? false,
    dataDigest: options.dataDigest ?? false,
    pcap: options.pcap,
    poll: options.poll ?? false,
  };
}
