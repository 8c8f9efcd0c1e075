import type { SecretReader } from "@nvmeof/config";
import { type Log, UsageError } from "@nvmeof/wire";
import type { LogSink, ReadIolog } from "@nvmeof/workload";
import type { Census } from "./measure/census.js";
import type { Simulation } from "./simulation.js";
import type { Testbed } from "./testbeds/testbed.js";
import type { Topology } from "./topology/parts.js";
import type { World } from "./world.js";

/** How far a measurement has come. */
export interface Progress {
  readonly ios: number;
  /** The share of its budget that it has used. It may well settle long before that is 1. */
  readonly budgetShare: number;
}

/** What the hosts and the targets of one simulation share. */
export interface SharedModel {
  readonly world: World;
  readonly simulation: Simulation;
  readonly topology: Topology;
  readonly testbed: Testbed;
  readonly census: Census;
  /** No job verifies its data, and no capture shows it. */
  readonly ignoresData: boolean;
  /** For data that no job looks at. */
  readonly buffersBySize: Map<number, Uint8Array>;
  readonly log: Log;
  readonly logSink: LogSink | undefined;
  readonly readIolog: ReadIolog | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
  readonly newUuid: () => string;
}

export const readNoSecret: SecretReader = (name) => {
  throw new UsageError(`the model has no authentication and no TLS, so leave out ${name}`);
};
