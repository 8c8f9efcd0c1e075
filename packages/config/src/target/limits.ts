import { type ControllerLimits, DEFAULT_LIMITS } from "@nvmeof/controller";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES, PAGE_BYTES } from "@nvmeof/nvme";
import { MIN_H2C_DATA_BYTES } from "@nvmeof/transport-tcp";
import { z } from "zod";
import { type Given, keyed, type Kind, size, whole } from "../schema/kinds.js";

const LARGEST_TRANSFER_BYTES = 16 * 1024 * 1024;
const LARGEST_CAPSULE_BYTES = 1024 * 1024;
/** Room for a controller with every queue that it can have, and for others beside it. */
const DEFAULT_CONNECTIONS = 100_000;
/** What one busy connection may hold. */
const SMALLEST_BUFFERED_BYTES = 64 * 1024 * 1024;

function sizeIn(min: number, max?: number, step = 1): Kind<number, number | string> {
  return size.pipe(whole(min, max).multipleOf(step, `must be a multiple of ${step} bytes`));
}

const digestPolicy = z.enum(
  ["allowed", "required", "refused"],
  'must be "allowed", "required" or "refused"',
);

/** Whether a TCP host may, must or cannot have a digest. */
export type DigestPolicy = z.output<typeof digestPolicy>;

export const limitsSchema = keyed("limit", {
  /** Queues of all hosts together, of which one host needs two. 100,000 unless given. */
  maxConnections: whole(2, 2 ** 32).default(DEFAULT_CONNECTIONS),
  /**
   * What all connections together may keep in memory, from 64 MiB up. Beyond it, those that hold
   * the most are ended. A quarter of the machine's memory, up to 8 GiB, unless given.
   */
  maxBufferedSize: sizeIn(SMALLEST_BUFFERED_BYTES).optional(),
  /** How many namespaces, and how many hosts, have statistics of their own. 64 unless given. */
  maxSeries: whole(1, 1024).default(64),
  /** I/O queues for each controller. 65,535 unless given. */
  maxIoQueues: whole(1, MAX_IO_QUEUES).default(MAX_IO_QUEUES),
  /** Entries in an I/O queue, or Maximum Queue Entries Supported (MQES) + 1. 65,536 unless given. */
  maxQueueSize: whole(2, MAX_QUEUE_ENTRIES).default(MAX_QUEUE_ENTRIES),
  /** The Maximum Data Transfer Size (MDTS) of one command, in bytes. 1 MiB unless given. */
  maxTransferSize: sizeIn(2 * PAGE_BYTES, LARGEST_TRANSFER_BYTES)
    .refine((bytes) => Number.isInteger(Math.log2(bytes)), "must be a power of two")
    .default(DEFAULT_LIMITS.maxTransferBytes),
  /** Write data that a command may carry with it. 16 KiB on TCP unless given. */
  inCapsuleSize: sizeIn(0, LARGEST_CAPSULE_BYTES, 16).optional(),
  /** The most data in one PDU from a TCP host (MAXH2CDATA). 1 MiB unless given. */
  maxH2cDataSize: sizeIn(MIN_H2C_DATA_BYTES, LARGEST_TRANSFER_BYTES, 4).optional(),
  /** Whether a TCP host may, must or cannot protect each header with a CRC. */
  headerDigest: digestPolicy.default("allowed"),
  /** Whether a TCP host may, must or cannot protect the data with a CRC. */
  dataDigest: digestPolicy.default("allowed"),
});

export interface TargetLimits extends Given<typeof limitsSchema> {}

export interface CheckedLimits {
  readonly maxConnections: number;
  /** Undefined where the platform's default holds. */
  readonly maxBufferedBytes: number | undefined;
  readonly maxSeries: number;
  readonly controller: ControllerLimits;
  /** Undefined where the transport's default holds. */
  readonly inCapsuleBytes: number | undefined;
  readonly maxH2cDataBytes: number | undefined;
  readonly headerDigest: DigestPolicy;
  readonly dataDigest: DigestPolicy;
}

export const limits: Kind<CheckedLimits, TargetLimits> = limitsSchema.transform(
  (given): CheckedLimits => ({
    maxConnections: given.maxConnections,
    maxBufferedBytes: given.maxBufferedSize,
    maxSeries: given.maxSeries,
    controller: {
      ...DEFAULT_LIMITS,
      maxIoQueues: given.maxIoQueues,
      maxQueueEntries: given.maxQueueSize,
      maxTransferBytes: given.maxTransferSize,
    },
    inCapsuleBytes: given.inCapsuleSize,
    maxH2cDataBytes: given.maxH2cDataSize,
    headerDigest: given.headerDigest,
    dataDigest: given.dataDigest,
  }),
);
