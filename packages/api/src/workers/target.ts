import { serveThread } from "@nvmeof/live";
import type { Log } from "@nvmeof/wire";
import type { TargetOptions } from "../target/options.js";
import { startTarget } from "../target/start-target.js";

export interface TargetThread {
  /** Resolves to the target's URL. It runs until its thread is stopped. */
  start(): Promise<string>;
}

serveThread((options: TargetOptions, log: Log): TargetThread => ({
  start: async () => (await startTarget({ ...options, log })).url,
}));
