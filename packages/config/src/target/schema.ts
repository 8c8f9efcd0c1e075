import { z } from "zod";
import { booleanIn, numberIn } from "../scalars.js";

export const FORMAT_VERSION = 1;

export const ANA_STATES = [
  "optimized",
  "non-optimized",
  "inaccessible",
  "persistent-loss",
  "change",
] as const;

const FAULT_KINDS = [
  "status",
  "delay",
  "stall",
  "lost-completion",
  "corrupt-data",
  "bad-digest",
  "reset",
  "refusal",
  "silence",
  "fatal",
  "read-only",
  "health",
] as const;

// The reader hands every scalar over as text, so each kind begins by reading its own. The shape is
// checked here; what a value may be is checked where the library's options are.

const reading = <T extends z.ZodType>(
  read: (text: string) => unknown,
  kind: T,
): z.ZodType<z.output<T>> =>
  z.preprocess((given) => (typeof given === "string" ? (read(given) ?? given) : given), kind);

const text = reading((given) => given.trim(), z.string("must be text").min(1, "needs a value"));
const flag = reading(booleanIn, z.boolean("must be true or false"));
const whole = reading(numberIn, z.int("must be a whole number").min(0, "cannot be negative"));
const number = reading(numberIn, z.number("must be a number"));
const quantity = z.union([number, text], "must be a single value");

const oneOf = <const T extends readonly string[]>(names: T): z.ZodType<T[number]> =>
  reading((given) => given.trim().toLowerCase(), z.enum(names));

/** A list may be left with nothing in it, and a list of one may go without its dash. */
const listOf = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z.preprocess((given) => (given === null ? [] : [given].flat()), z.array(item));

/** The keys that were allowed travel with the error, for the nearest to be suggested. */
const keyed = <T extends z.ZodRawShape>(shape: T): z.ZodObject<T, z.core.$strict> =>
  z.strictObject(shape, {
    error: ({ code }) =>
      code === "unrecognized_keys" ? Object.keys(shape).join(" ") : 'must be lines of "key: value"',
  });

const textOr = <T extends z.ZodType>(options: T): z.ZodType<string | z.output<T>> =>
  z.union([text, options], 'must be text, or lines of "key: value"');

const maybe = <T extends z.ZodType>(kind: T, description: string): z.ZodOptional<T> =>
  kind.optional().describe(description);

const namespace = keyed({
  size: maybe(quantity, "Such as 512m or 1g; for an image, the least. 1 GiB unless given."),
  file: maybe(text, "A raw image, relative to this file, to keep the data in."),
  null: maybe(flag, "Keep no data at all."),
  blockSize: maybe(quantity, "512, the default, or 4096."),
  nsid: maybe(whole, "The lowest that is free unless given."),
  uuid: maybe(text, "Random, or an image's own, unless given."),
  nguid: maybe(text, "32 hex digits. The UUID's bytes unless given."),
  anaGroup: maybe(whole, "Its ANA group. 1 unless given."),
  readOnly: maybe(flag, "Hosts see it as write protected."),
  scratch: maybe(flag, "Jobs may overwrite it unasked. Memory and null are scratch unless told."),
});

const subsystemKeys = {
  nqn: maybe(text, "The subsystem's name."),
  namespaces: maybe(listOf(textOr(namespace)), "One of 1 GiB in memory unless given."),
  serial: maybe(text, "Up to 20 ASCII characters."),
  model: maybe(text, "Up to 40 ASCII characters."),
  allowedHosts: maybe(listOf(text), 'The NQNs of the only hosts that may connect, or "*" for all.'),
  cntlidMin: maybe(whole, "The lowest controller ID that it gives out. 1 unless given."),
  cntlidMax: maybe(whole, "The highest controller ID that it gives out. 65519 unless given."),
};

const subsystem = keyed({
  ...subsystemKeys,
  listeners: maybe(listOf(text), "The names or URLs of the only listeners that serve it."),
});

const listener = keyed({
  url: text.describe("Such as tcp://127.0.0.1:4420. Port 0 takes a free port."),
  name: maybe(text, "Stands for the URL wherever a listener is named."),
  ana: maybe(
    z.record(z.string().regex(/^\d+$/), oneOf(ANA_STATES), 'must be lines of "GROUP: state"'),
    "The state of each ANA group through this listener.",
  ),
  tls: maybe(
    reading(
      (given) => booleanIn(given) ?? given.trim().toLowerCase(),
      z.literal([true, false, "optional"], "must be true, false or optional"),
    ),
    "Hosts must use TLS with the tlsKey that hosts gives them, or if optional, may.",
  ),
});

const secret = (purpose: string): z.ZodOptional<z.ZodType<string>> =>
  maybe(text, `${purpose} The secret, file:PATH or env:NAME.`);

const host = keyed({
  nqn: text.describe("The host's name."),
  dhchapSecret: secret("With this, the host must authenticate."),
  dhchapCtrlSecret: secret("With this, the target can authenticate itself as well."),
  dhchapHash: maybe(text, "sha256, sha384 or sha512."),
  dhchapGroup: maybe(
    z.preprocess((given) => (given === null ? "null" : given), text),
    "null, or ffdhe2048 to ffdhe8192.",
  ),
  tlsKey: secret("With this, the host must use TLS."),
});

const fault = keyed({
  kind: maybe(oneOf(FAULT_KINDS), "What goes wrong. status unless given."),
  status: maybe(quantity, "A name such as unrecovered-read-error, or a code such as 0x281."),
  dnr: maybe(flag, "Whether the status says Do Not Retry."),
  warning: maybe(oneOf(["spare", "temperature", "reliability"]), "What a health fault warns of."),
  duration: maybe(quantity, "Such as 10s or 50ms; a bare number is milliseconds."),
  opcode: maybe(quantity, "A name such as read, or an I/O opcode."),
  subsystem: maybe(text, "A subsystem NQN."),
  nsid: maybe(whole, "A namespace."),
  host: maybe(text, "A host NQN."),
  listener: maybe(text, "A listener's name or URL."),
  lba: maybe(quantity, "A block, or a range such as 2048-4095."),
  chance: maybe(number, "From 0 to 1: how likely a match is to count."),
  skip: maybe(whole, "Matches that pass before it fires."),
  count: maybe(whole, "How often it fires."),
});

const digestPolicy = oneOf(["allowed", "required", "refused"]);

const limits = keyed({
  maxConnections: maybe(whole, "Queues of all hosts together, admin queues included."),
  maxBufferedSize: maybe(quantity, "What all connections together may keep in memory."),
  maxIoQueues: maybe(whole, "I/O queues for each controller."),
  maxQueueSize: maybe(whole, "Entries in an I/O queue, which is MQES + 1."),
  maxTransferSize: maybe(quantity, "MDTS in bytes."),
  inCapsuleSize: maybe(quantity, "Write data that a command may carry with it."),
  maxH2cDataSize: maybe(quantity, "TCP's MAXH2CDATA."),
  headerDigest: maybe(digestPolicy, "Whether a TCP host may, must or cannot have it."),
  dataDigest: maybe(digestPolicy, "Whether a TCP host may, must or cannot have it."),
});

export const targetSchema = keyed({
  $schema: maybe(text, "For editors."),
  version: maybe(
    reading(numberIn, z.literal(FORMAT_VERSION, `must be ${FORMAT_VERSION}`)),
    "The version of this format.",
  ),
  listen: maybe(listOf(textOr(listener)), "tcp://127.0.0.1:4420 unless given."),
  ...subsystemKeys,
  subsystems: maybe(listOf(subsystem), "For several, in place of the keys of one."),
  hosts: maybe(
    listOf(host),
    "The hosts that have secrets. Only these may use a subsystem with no allowedHosts.",
  ),
  faults: maybe(listOf(textOr(fault)), "Armed from the start."),
  seed: maybe(whole, "Seeds each fault's chance."),
  limits: maybe(
    z.preprocess((given) => given ?? {}, limits),
    "The protocol's limits.",
  ),
  memoryCap: maybe(quantity, "What all memory namespaces together may hold."),
  control: maybe(text, "A Unix socket for nvmeof ctl, relative to this file."),
  pcap: maybe(text, "A capture file for the traffic, relative to this file."),
  poll: maybe(flag, "Spend a core to cut latency."),
}).meta({ title: "An nvmeof target" });

export type WrittenOptions = Omit<z.output<typeof targetSchema>, "$schema" | "version">;
export type FileSubsystem = z.output<typeof subsystem>;
export type FileNamespace = z.output<typeof namespace>;
export type FileListener = z.output<typeof listener>;
export type FileHost = z.output<typeof host>;
export type FileLimits = z.output<typeof limits>;
