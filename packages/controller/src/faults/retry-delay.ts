import { type IdentifyController, STATUS_RETRY_DELAY_SHIFT } from "@nvmeof/nvme";
import type { FeatureValues } from "../feature-values.js";
import type { FaultRule } from "./fault.js";

/** The delays that a completion can name. A host reads them as it connects, so they never change. */
export const RETRY_DELAYS_MS = [100, 1000, 10_000] as const;

/** The Command Retry Delay Times, which Identify gives in tenths of a second. */
export const RETRY_DELAY_TIMES: Partial<IdentifyController> = {
  crdt1: RETRY_DELAYS_MS[0] / 100,
  crdt2: RETRY_DELAYS_MS[1] / 100,
  crdt3: RETRY_DELAYS_MS[2] / 100,
};

/** The standard lets a completion name a delay only to a host that has said that it obeys them. */
export function statusFor({ status, retryDelay = 0 }: FaultRule, features: FeatureValues): number {
  return status! | (features.obeysRetryDelays ? retryDelay << STATUS_RETRY_DELAY_SHIFT : 0);
}
