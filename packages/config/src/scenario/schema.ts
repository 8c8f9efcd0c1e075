/** The keys of a scenario, which describes the hardware that a simulation runs on. */

import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET } from "@nvmeof/transport-tcp";
import { z } from "zod";
import { flag, type Kind, lenient } from "../schema/kinds.js";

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
    pcieGen: whole(1, 6).default(4),
    pcieLanes: whole(1, 16).default(16),
  };

  return z.object({
    host: z.object({
      count: whole(1, 1024).default(1),
      ...machine,
      ioQueues: whole(1, MAX_IO_QUEUES).default(MAX_IO_QUEUES),
      queueSize: whole(2, MAX_QUEUE_ENTRIES).default(MAX_QUEUE_ENTRIES),
    }),
    target: z.object({ ...machine, ports: whole(1, 64).default(1) }),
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
      firmwareUs: number(0, 1e5).optional(),
      units: whole(1, 4096).optional(),
      readUsPerKiB: number(0, 1000).optional(),
      readSizePower: number(0, 1).optional(),
      writeUsPerKiB: number(0, 1000).optional(),
      readAhead: number(0, 0.99).optional(),
      readCrowding: number(0, 1).optional(),
      writeCrowding: number(0, 1).optional(),
      spread: number(0, 2).optional(),
    }),
    path: z.object({
      switches: whole(0, 16).default(1),
      metres: number(0, 40_000_000).default(10),
      loss: number(0, 1).default(0),
      routed: flag.default(false),
    }),
    ethernet: z.object({
      gbps: number(0.01, 3200).default(100),
      // The same as `gbps` unless given.
      targetGbps: number(0.01, 3200).optional(),
      mtu: whole(576, 9216).default(9000),
      pfc: flag.default(true),
      ecn: flag.default(true),
      backgroundGbps: number(0, 3200).default(0),
      storageShare: number(0.01, 0.99).default(0.5),
      bufferMiB: number(0.05, 16_384).default(profiles.switchBufferMiB),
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
    }),
    fc: z.object({
      gfc: lenient(Number, choice([8, 16, 32, 64])).default(64),
      credits: whole(1, 65_535).default(40),
    }),
    tcp: z.object({
      congestion: choice(["cubic", "dctcp"]).default("cubic"),
      windowMiB: number(0.05, 1024).default(profiles.windowMiB),
      minTimeoutMs: number(1, 1000).default(profiles.minTimeoutMs),
      tso: flag.default(true),
      gro: flag.default(true),
      hdrDigest: flag.default(false),
      dataDigest: flag.default(false),
      inCapsuleBytes: number(0, 1_048_576, 16).default(DEFAULT_TCP_TARGET.inCapsuleBytes),
    }),
  });
}
