import type { Contenders } from "./contest.js";
import { HOST_CORE, isInstalled, output } from "./processes.js";
import { fioFlagsOf, iopsIn, type Workload } from "./workloads.js";

/** fio's null engine, which moves no data: the most that a load generator does on this core. */
export function fioContender(workload: Workload): Contenders {
  if (!isInstalled("fio")) return {};
  const command = ["fio", ...fioFlagsOf(workload), "--ioengine=null"];
  return { fio: async () => iopsIn(await output([HOST_CORE], command)) };
}
