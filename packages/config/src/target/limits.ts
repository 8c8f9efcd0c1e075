import { type ControllerLimits, DEFAULT_LIMITS } from "@nvmeof/controller";
import { MAX_IO_QUEUES, MAX_QUEUE_ENTRIES, PAGE_BYTES } from "@nvmeof/nvme";
import { MIN_H2C_DATA_BYTES } from "@nvmeof/transport-tcp";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkWhole, parseSize, type Size } from "../checks.js";
import type { DigestPolicy, TargetLimits } from "./options.js";

const LARGEST_TRANSFER_BYTES = 16 * 1024 * 1024;
const LARGEST_CAPSULE_BYTES = 1024 * 1024;
/** Room for a controller with every queue that it can have, and for others beside it. */
const DEFAULT_CONNECTIONS = 100_000;
/** What one busy connection may hold. */
const SMALLEST_BUFFERED_BYTES = 64 * 1024 * 1024;

export interface CheckedLimits {
  readonly maxConnections: number;
  /** Undefined where the platform's default holds. */
  readonly maxBufferedBytes: number | undefined;
  readonly controller: ControllerLimits;
  /** Undefined where the transport's default holds. */
  readonly inCapsuleBytes: number | undefined;
  readonly maxH2cDataBytes: number | undefined;
  readonly headerDigest: DigestPolicy;
  readonly dataDigest: DigestPolicy;
}

function checkDigest(name: string, policy: DigestPolicy = "allowed"): DigestPolicy {
  if (["allowed", "required", "refused"].includes(policy)) return policy;
  throw new UsageError(`${name} must be "allowed", "required" or "refused"`);
}

function checkSize(
  name: string,
  size: Size | undefined,
  [min, max, step]: [number, number, number],
): number | undefined {
  if (size === undefined) return undefined;
  const bytes = checkWhole(name, parseSize(name, size), min, max);
  if (bytes % step !== 0) throw new UsageError(`${name} must be a multiple of ${step} bytes`);
  return bytes;
}

function checkCapacity(
  limits: TargetLimits,
): Pick<CheckedLimits, "maxConnections" | "maxBufferedBytes"> {
  const { maxConnections = DEFAULT_CONNECTIONS, maxBufferedSize } = limits;
  const most = Number.MAX_SAFE_INTEGER;
  return {
    // A host needs an admin queue and an I/O queue.
    maxConnections: checkWhole("maxConnections", maxConnections, 2, 2 ** 32),
    maxBufferedBytes: checkSize("maxBufferedSize", maxBufferedSize, [
      SMALLEST_BUFFERED_BYTES,
      most,
      1,
    ]),
  };
}

export function checkLimits(limits: TargetLimits): CheckedLimits {
  checkKeys("limit", limits, [
    "maxConnections",
    "maxBufferedSize",
    "maxIoQueues",
    "maxQueueSize",
    "maxTransferSize",
    "inCapsuleSize",
    "maxH2cDataSize",
    "headerDigest",
    "dataDigest",
  ]);
  const { maxIoQueues = MAX_IO_QUEUES, maxQueueSize = MAX_QUEUE_ENTRIES } = limits;
  const maxTransferBytes =
    checkSize("maxTransferSize", limits.maxTransferSize, [
      2 * PAGE_BYTES,
      LARGEST_TRANSFER_BYTES,
      1,
    ]) ?? DEFAULT_LIMITS.maxTransferBytes;
  if (!Number.isInteger(Math.log2(maxTransferBytes))) {
    throw new UsageError("maxTransferSize must be a power of two");
  }
  return {
    ...checkCapacity(limits),
    controller: {
      ...DEFAULT_LIMITS,
      maxIoQueues: checkWhole("maxIoQueues", maxIoQueues, 1, MAX_IO_QUEUES),
      maxQueueEntries: checkWhole("maxQueueSize", maxQueueSize, 2, MAX_QUEUE_ENTRIES),
      maxTransferBytes,
    },
    inCapsuleBytes: checkSize("inCapsuleSize", limits.inCapsuleSize, [
      0,
      LARGEST_CAPSULE_BYTES,
      16,
    ]),
    maxH2cDataBytes: checkSize("maxH2cDataSize", limits.maxH2cDataSize, [
      MIN_H2C_DATA_BYTES,
      LARGEST_TRANSFER_BYTES,
      4,
    ]),
    headerDigest: checkDigest("headerDigest", limits.headerDigest),
    dataDigest: checkDigest("dataDigest", limits.dataDigest),
  };
}
