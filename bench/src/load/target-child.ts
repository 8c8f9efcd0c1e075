/** The entry point of a target's process. It answers one call at a time. */

import { startTarget, type Target, type TargetOptions } from "@nvmeof/api";
import { cpuSeconds, measureUsage } from "./usage.js";
import { Warnings } from "./warnings.js";

const log = new Warnings();
let target: Target | undefined;

const calls = {
  start: async (options: TargetOptions) => (target = await startTarget({ ...options, log })).urls,
  async resetHost(host: string) {
    const { id } = await target!.addFault({ kind: "reset", host });
    await target!.clearFaults(id);
  },
  async close() {
    await target!.close();
    target = undefined;
  },
  takeWarnings: () => log.takeAll(),
  measureUsage,
  cpuSeconds,
};

export type TargetCalls = typeof calls;

process.on("disconnect", () => process.exit());
process.on("message", ([name, argument]: [keyof TargetCalls, never]) => {
  void Promise.resolve(calls[name](argument)).then((result) => process.send!({ result }));
});
