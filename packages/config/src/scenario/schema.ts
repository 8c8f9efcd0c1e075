/** The keys of a scenario, which describes the hardware that a simulation runs on. */

import { DEFAULT_IO_POLICY, DEFAULT_TIMERS, IO_POLICIES } from "@nvmeof/initiator";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET } from "@nvmeof/transport-tcp";
import { NS_PER_S } from "@nvmeof/wire";
import { z } from "zod";
import { FOR_EVER, timerSeconds } from "../host/options.js";
import { flag, type Kind, lenient } from "../schema/kinds.js";

export const MAX_HOSTS = 1024;
const MAX_METRES = 40_000_000;
const MAX_EVENT_SECONDS = 3600;

/** The names and the defaults that come from the model's profiles of hardware. */
export interface ScenarioProfiles<Stack, Drive> {
  readonly stacks: readonly Stack[];
  readonly drives: readonly Drive[];
  readonly switchBufferMiB: number;
  readonly infinibandBufferKiB: number;
  readonly cachedQueuePairs: number;
  readonly ackTimeoutMs: number;
  readonly windowMiB: number;
  readonly minTimeoutMs: number;
}

function number(min: number, max: number, step = 0, alternatives = ""): z.ZodNumber {
  const kind = step === 0 ? "a number" : step === 1 ? "a whole number" : `a multiple of ${step}`;
  return z
    .number(`must be ${kind} from ${min} to ${max}${alternatives}`)
    .min(min)
    .max(max)
    .refine((value) => step === 0 || value % step === 0);
}

const whole = (min: number, max: number): z.ZodNumber => number(min, max, 1);

const choice = <const T extends string | number>(choices: readonly T[]): Kind<T> =>
  z.literal(choices, `must be one of ${choices.join(", ")}`);

/** The data rates of four lanes, by the names of InfiniBand's generations. */
const INFINIBAND_RATES = new Map<unknown, number>(
  Object.entries({ qdr: 32, fdr: 54.55, edr: 100, hdr: 200, ndr: 400 }),
);

const infinibandGbps = lenient(
  (given) => INFINIBAND_RATES.get(given) ?? given,
  number(1, 3200, 0, `, or one of ${[...INFINIBAND_RATES.keys()].join(", ")}`),
);

const gfc = lenient(Number, choice([8, 16, 32, 64]));
const credits = whole(1, 65_535);
const gbps = number(0.01, 3200);
const bufferMiB = number(0.05, 16_384);

const SECONDS_PER_UNIT: Readonly<Record<string, number>> = { us: 1e-6, ms: 1e-3, s: 1 };

const seconds = lenient(
  (given) => {
    const [, digits, unit] = /^(\d+\.?\d*|\.\d+) ?(us|ms|s)$/.exec(String(given)) ?? [];
    return unit ? Number(digits) * SECONDS_PER_UNIT[unit]! : given;
  },
  number(0, MAX_EVENT_SECONDS, 0, " seconds, or a time such as 250ms"),
);

const nameList = z
  .string()
  .transform((text) => text.split(",").map((name) => name.trim()))
  .refine((names) => !names.includes(""), "must be the names of one job or more");

const partName = z.string().min(1, "must be a name");

/** A name goes into dotted keys, so it has no dot of its own. */
const entryName = z
  .string()
  .regex(/^[a-z][\w-]{0,63}$/i, "a letter, and then up to 63 letters, digits and dashes");

const eventNumber = z.string().regex(/^([1-9]|[12]\d|3[0-2])$/, "a number from 1 to 32");

type Defaulted = Record<string, z.ZodDefault>;
type Optional<Shape extends Defaulted> = {
  [Key in keyof Shape]: z.ZodOptional<ReturnType<Shape[Key]["unwrap"]>>;
};

function withoutDefaults<Shape extends Defaulted>(shape: Shape): Optional<Shape> {
  const entries = Object.entries(shape).map(([key, kind]) => [key, z.optional(kind.unwrap())]);
  return Object.fromEntries(entries) as Optional<Shape>;
}

/** A scenario is printed with its keys in this order. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- It is inferred.
export function scenarioSchemaOf<Stack extends string, Drive extends string>(
  profiles: ScenarioProfiles<Stack, Drive>,
) {
  const machine = {
    cores: whole(1, 1024).default(8),
    ghz: number(0.1, 10).default(3),
    cpuFactor: number(0.01, 100).default(1),
    stack: choice<Stack | "kernel">(profiles.stacks).default("kernel"),
    numa: choice(["local", "remote"]).default("local"),
    virtual: flag.default(false),
    pcieGen: whole(1, 6).default(4),
    pcieLanes: whole(1, 16).default(16),
  };

  const host = {
    count: whole(1, MAX_HOSTS).default(1),
    ...machine,
    ioQueues: whole(1, MAX_IO_QUEUES).default(MAX_IO_QUEUES),
    queueSize: whole(2, MAX_QUEUE_ENTRIES).default(MAX_QUEUE_ENTRIES),
    ports: whole(1, 8).default(1),
    targets: choice(["one", "all"]).default("one"),
    iopolicy: choice(IO_POLICIES).default(DEFAULT_IO_POLICY),
    keepAliveTmo: timerSeconds(0).default(DEFAULT_TIMERS.keepAliveNs / NS_PER_S),
    reconnectDelay: timerSeconds().default(DEFAULT_TIMERS.reconnectDelayNs / NS_PER_S),
    ctrlLossTmo: timerSeconds(0, FOR_EVER).default(DEFAULT_TIMERS.controllerLossNs / NS_PER_S),
    fastIoFailTmo: timerSeconds(0, FOR_EVER).default(FOR_EVER),
    ioTimeout: timerSeconds().default(DEFAULT_TIMERS.ioTimeoutNs / NS_PER_S),
  };

  // What one family of transports costs beyond its profile. See `scenarioFor` in the simulator.
  const driver = {
    hostCpuFactor: number(0.01, 100).optional(),
    targetCpuFactor: number(0.01, 100).optional(),
    delayUs: number(0, 1e6).optional(),
  };

  return z.object({
    host: z.object(host),
    target: z.object({
      ...machine,
      ports: whole(1, 64).default(1),
      count: whole(1, 64).default(1),
      controllers: whole(1, 2).default(1),
    }),
    ssd: z.object({
      profile: choice<Drive | "flash" | "none">([...profiles.drives, "none"]).default("flash"),
      count: whole(1, 1024).default(1),
      // These two are the profile's own unless given.
      pcieGen: whole(1, 6).optional(),
      pcieLanes: whole(1, 16).optional(),
      // Each of these replaces one of the profile's figures.
      readIops: number(10, 1e8).optional(),
      writeIops: number(10, 1e8).optional(),
      readMBps: number(1, 1e6).optional(),
      writeMBps: number(1, 1e6).optional(),
      readUs: number(0.01, 1e5).optional(),
      writeUs: number(0.01, 1e5).optional(),
      programUs: number(1, 1e5).optional(),
      wholePageUs: number(0, 1e5).optional(),
      firmwareUs: number(0, 1e5).optional(),
      units: whole(1, 4096).optional(),
      commands: whole(1, 65_536).optional(),
      readUsPerKiB: number(0, 1000).optional(),
      readSizePower: number(0, 1).optional(),
      readKneeKiB: number(4, 65_536).optional(),
      writeUsPerKiB: number(0, 1000).optional(),
      readAhead: number(0, 0.99).optional(),
      readCrowding: number(0, 1).optional(),
      writeCrowding: number(0, 1).optional(),
      turnaroundUs: number(0, 1e5).optional(),
      turnaroundUsPerKiB: number(0, 1000).optional(),
      spread: number(0, 2).optional(),
    }),
    path: z.object({
      switches: whole(0, 16).default(1),
      metres: number(0, MAX_METRES).default(10),
      loss: number(0, 1).default(0),
      delayUs: number(0, 1e6).optional(),
      routed: flag.default(false),
      fabrics: whole(1, 2).default(1),
      spines: whole(0, 64).default(0),
      hostsPerLeaf: whole(1, MAX_HOSTS).default(32),
      oversubscription: number(0.1, 100).default(1),
      // Each kind of network has its own unless given.
      rerouteMs: number(0, 60_000).optional(),
    }),
    ethernet: z.object({
      gbps: gbps.default(100),
      // The same as `gbps` unless given.
      targetGbps: gbps.optional(),
      usableShare: number(0.01, 1).optional(),
      mtu: whole(576, 9216).default(9000),
      pfc: flag.default(true),
      ecn: flag.default(true),
      backgroundGbps: number(0, 3200).default(0),
      storageShare: number(0.01, 0.99).default(0.5),
      bufferMiB: bufferMiB.default(profiles.switchBufferMiB),
      headroom: number(0, 10).default(1),
    }),
    infiniband: z.object({
      gbps: infinibandGbps.default(100),
      bufferKiB: whole(8, 4_194_304).default(profiles.infinibandBufferKiB),
    }),
    rdma: z.object({
      inCapsuleBytes: number(0, 1_048_576, 16).default(4096),
      cachedQueuePairs: whole(1, 1_048_576).default(profiles.cachedQueuePairs),
      ackTimeoutMs: number(0.01, 10_000).default(profiles.ackTimeoutMs),
      ...driver,
    }),
    fc: z.object({ gfc: gfc.default(64), credits: credits.default(40), ...driver }),
    tcp: z.object({
      congestion: choice(["cubic", "dctcp"]).default("cubic"),
      windowMiB: number(0.05, 1024).default(profiles.windowMiB),
      minTimeoutMs: number(1, 1000).default(profiles.minTimeoutMs),
      tso: flag.default(true),
      gro: flag.default(true),
      hdrDigest: flag.default(false),
      dataDigest: flag.default(false),
      inCapsuleBytes: number(0, 1_048_576, 16).default(DEFAULT_TCP_TARGET.inCapsuleBytes),
      ...driver,
    }),
    // These are there only if one of their keys is given.
    mirror: z
      .object({ metres: number(0, MAX_METRES).default(1), gbps: gbps.default(100) })
      .optional(),
    groups: z
      .record(entryName, z.object({ ...withoutDefaults(host), jobs: nameList.optional() }))
      .optional(),
    links: z
      .record(
        entryName,
        z
          .object({ gbps, gfc, metres: number(0, MAX_METRES), credits, bufferMiB })
          .extend({ loss: number(0, 1) })
          .partial(),
      )
      .optional(),
    events: z
      .record(eventNumber, z.object({ fail: partName, restore: partName, at: seconds }).partial())
      .optional(),
  });
}
