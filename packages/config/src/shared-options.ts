import type { Log } from "@nvmeof/wire";
import { z } from "zod";
import { type Given, keyed, looseFlag, text } from "./schema/kinds.js";

/** The options that a host and a target both take. */
export const sharedSchema = keyed("option", {
  /** A capture file to write the traffic to. */
  pcap: text.optional().describe("write the traffic to a capture that Wireshark opens"),
  /** Spends a core to cut latency. */
  poll: looseFlag.default(false).describe("spend a core to cut latency"),
  /** A pino logger, or anything with its `debug`, `info` and `warn`. */
  log: z.custom<Log>().optional(),
});

export interface SharedOptions extends Given<typeof sharedSchema> {}
