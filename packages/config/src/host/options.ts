import { isIP } from "node:net";
import {
  DEFAULT_IO_POLICY,
  DEFAULT_TIMERS,
  IO_POLICIES,
  type IoPolicy,
  type Timers,
} from "@nvmeof/initiator";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES } from "@nvmeof/nvme";
import { isUuid, NS_PER_S, UsageError } from "@nvmeof/wire";
import { z } from "zod";
import { numberIn } from "../scalars.js";
import {
  type Given,
  keyed,
  type Kind,
  lenient,
  looseFlag,
  nqn,
  oneOf,
  orNull,
  text,
  typesOf,
  uuid,
  whole,
} from "../schema/kinds.js";
import { parse } from "../schema/mistake.js";
import {
  readSecrets,
  type SecretOptions,
  type SecretReader,
  type Secrets,
  secretsSchema,
} from "../secrets.js";
import { type SharedOptions, sharedSchema } from "../shared-options.js";

const UUID_NQN_PREFIX = "nqn.2014-08.org.nvmexpress:uuid:";
/** The Keep Alive Timeout (KATO) of a Connect command is a dword of milliseconds. */
const MAX_SECONDS = 4_000_000;
const MIN_SECONDS = 0.01;
export const FOR_EVER = -1;

/** The seconds of one of a host's timers, or else one of the `special` values. */
export function timerSeconds(...special: number[]): z.ZodNumber {
  const choices = [...special, `from ${MIN_SECONDS} to ${MAX_SECONDS} seconds`].join(", or ");
  return z
    .number(`must be ${choices}`)
    .refine((given) => (given >= MIN_SECONDS && given <= MAX_SECONDS) || special.includes(given));
}

/** A timer as an option, which becomes nanoseconds. */
function timer(help: string, usualNs: number, ...special: number[]): z.ZodDefault<Kind<number>> {
  const seconds = timerSeconds(...special).transform((given) =>
    given === FOR_EVER ? Infinity : given * NS_PER_S,
  );
  return lenient(
    (given) => (typeof given === "string" ? (numberIn(given) ?? given) : given),
    seconds,
  )
    .default(usualNs)
    .describe(usualNs === Infinity ? help : `${help} (default: ${usualNs / NS_PER_S})`);
}

const usual = DEFAULT_TIMERS;

/** An option with a description is also a flag, and that is its help. A comment is for editors. */
const hostSchema = keyed("option", {
  /** Made from `hostid` unless given. */
  hostnqn: orNull(nqn("`hostnqn`")).describe("this host's NQN"),
  /** A UUID. Taken from `hostnqn` if that holds one, and otherwise random, unless given. */
  hostid: orNull(uuid).describe("this host's identifier"),
  /** One of this machine's IP addresses. The system chooses unless it is given. */
  hostTraddr: text
    .refine(isIP, "must be an IP address of this machine")
    .optional()
    .describe("the local address to connect from"),
  /** One of this machine's network interfaces, whose address stands in for `hostTraddr`. */
  hostIface: text.optional().describe("the network interface to connect from"),
  /** The target may grant fewer. */
  nrIoQueues: whole(1, MAX_IO_QUEUES).optional().describe("the most I/O queues to open"),
  /** A queue holds one command fewer than it has entries. */
  queueSize: whole(2, MAX_QUEUE_ENTRIES).optional().describe("entries in each I/O queue"),
  /** 5 seconds unless given; 0 turns keep-alive off. */
  keepAliveTmo: timer("the keep-alive timeout; 0 for none", usual.keepAliveNs, 0),
  /** 10 seconds unless given. */
  reconnectDelay: timer("the pause before each reconnect", usual.reconnectDelayNs),
  /** 600 seconds unless given; 0 never reconnects, and -1 never gives up. */
  ctrlLossTmo: timer("how long to reconnect; -1 for ever", usual.controllerLossNs, 0, FOR_EVER),
  /** With -1, the default, I/O waits for as long as reconnecting lasts. */
  fastIoFailTmo: timer(
    "fail I/O once a reconnect has taken this long",
    usual.fastIoFailNs,
    0,
    FOR_EVER,
  ),
  /** 30 seconds unless given. */
  ioTimeout: timer("abort a command, or reset, after this long", usual.ioTimeoutNs),
  /** How I/O is shared among the paths in the best ANA state; `round-robin` unless given. */
  iopolicy: oneOf("I/O policy", IO_POLICIES)
    .default(DEFAULT_IO_POLICY)
    .describe(`how to choose a path: ${IO_POLICIES.join(", ")} (default: ${DEFAULT_IO_POLICY})`),
  /** Unless given, only a host with no secrets and no `allowWrites` follows them, to find a subsystem. */
  followReferrals: looseFlag
    .optional()
    .describe(
      "follow discovery's referrals in discover too, and even with secrets or leave to write",
    ),
  ...secretsSchema.shape,
  hdrDigest: looseFlag.default(false).describe("protect each header with a CRC"),
  dataDigest: looseFlag.default(false).describe("protect the data with a CRC"),
  ...sharedSchema.shape,
  /** Told of each choice that was made for the caller, such as which address to use. */
  onNote: z.custom<(note: string) => void>().optional(),
}).strip();

/** Named as nvme-cli's flags are. Times are in seconds, and may have fractions. */
export interface HostOptions extends SecretOptions, SharedOptions, Given<typeof hostSchema> {}

export const HOST_OPTION_NAMES = hostSchema.keyof().options;

/** The options that a command line can give. `type` is `string`, `number` or `boolean`. */
export const HOST_FLAGS = HOST_OPTION_NAMES.flatMap((name) => {
  const kind = hostSchema.shape[name];
  return kind.description ? { name, help: kind.description, type: typesOf(kind)[0]! } : [];
});

/** Checked options, as plain data that can go to another thread. */
export interface HostProfile extends Secrets {
  readonly hostnqn: string;
  readonly hostid: string;
  readonly hostTraddr: string | undefined;
  readonly hostIface: string | undefined;
  readonly nrIoQueues: number | undefined;
  readonly queueSize: number | undefined;
  readonly timers: Timers;
  readonly iopolicy: IoPolicy;
  readonly followReferrals: boolean | undefined;
  readonly hdrDigest: boolean;
  readonly dataDigest: boolean;
  readonly pcap: string | undefined;
  readonly poll: boolean;
}

export function hostSecretsOf(options: SecretOptions, readSecret: SecretReader): Secrets {
  const { dhchap, tlsKey } = readSecrets(options, (name) => `\`${name}\``, readSecret);
  return { dhchap, tlsKey };
}

/** The UUID in a host NQN of the form that has one. */
export function hostidIn(hostnqn: string | null | undefined): string | undefined {
  const inNqn = hostnqn?.startsWith(UUID_NQN_PREFIX) ? hostnqn.slice(UUID_NQN_PREFIX.length) : "";
  return isUuid(inNqn) ? inNqn : undefined;
}

/** What a host's options may leave to the machine that it runs on. */
export interface HostSources {
  readonly readSecret: SecretReader;
  readonly newUuid: () => string;
}

/** Checks the host's options among `given`, and passes over any others. */
export function hostProfileOf(
  given: HostOptions & { readonly allowWrites?: boolean },
  { readSecret, newUuid }: HostSources,
): HostProfile {
  const options = parse(hostSchema, given);
  const { hostnqn, hostTraddr, nrIoQueues, queueSize, hdrDigest, dataDigest, pcap, poll } = options;
  const hostid =
    options.hostid ?? parse(hostSchema, { hostid: hostidIn(hostnqn) ?? newUuid() }).hostid!;
  const secrets = hostSecretsOf(options, readSecret);
  if ((secrets.dhchap ?? secrets.tlsKey) && (hostnqn ?? options.hostid) === undefined) {
    throw new UsageError("a target knows a secret by its host's NQN, so give `hostnqn` too");
  }
  return {
    ...secrets,
    ...{ hostTraddr, nrIoQueues, queueSize, hdrDigest, dataDigest, pcap, poll },
    hostnqn: hostnqn ?? UUID_NQN_PREFIX + hostid,
    hostid,
    hostIface: options.hostIface,
    iopolicy: options.iopolicy,
    // Leave to overwrite data is given for the target that the user named, and for no other.
    followReferrals: options.followReferrals ?? (given.allowWrites ? false : undefined),
    timers: {
      keepAliveNs: options.keepAliveTmo,
      ioTimeoutNs: options.ioTimeout,
      reconnectDelayNs: options.reconnectDelay,
      controllerLossNs: options.ctrlLossTmo,
      fastIoFailNs: options.fastIoFailTmo,
    },
  };
}
