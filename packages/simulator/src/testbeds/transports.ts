import { pcie } from "./pcie.js";
import { scsi } from "./scsi.js";
import { tcp } from "./tcp.js";
import type { ModelledTransport } from "./testbed.js";

export const MODELLED_TRANSPORTS: ReadonlyMap<string, ModelledTransport> = new Map([
  ["pcie", pcie],
  ["tcp", tcp],
  ["scsi", scsi],
]);

/** Those that are compared unless others are named. */
export const DEFAULT_TRANSPORTS: readonly string[] = ["pcie", "tcp"];
