import { checkTarget, type Scheme } from "@nvmeof/config";
import type { FioOptions } from "@nvmeof/host-runtime";
import { type Emulation, startTargetOn } from "@nvmeof/target-runtime";
import { CleanUp, every, NS_PER_MS, NS_PER_US, runTask, silentLog, type Task } from "@nvmeof/wire";
import { readSecretText } from "../security/secret-text.js";
import { startThread } from "../thread.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";
import { liveTargetPlatform } from "./target-platform.js";

const WARM_UP: FioOptions = { rw: "randrw", iodepth: 8, time_based: true, runtime: "700ms" };
const ONE_AT_A_TIME: FioOptions = { rw: "randread", time_based: true, runtime: "300ms" };
const LOOK_NS = 10 * NS_PER_MS;

export interface RehearsingHost {
  run(url: string, job: FioOptions): Task<void>;
}

/**
 * Runs our own host against a throwaway target on this thread, and gives what loopback takes.
 * It also has V8 compile the code of both worlds, which would make the first real commands late.
 */
export function* rehearse(scheme: Scheme, emulation: Emulation, poll = false): Task<number> {
  const options = { listen: [`${scheme}://127.0.0.1:0`], namespaces: ["null"] };
  const spec = checkTarget(options, readSecretText);
  const cleanUp = new CleanUp(wallClock);
  const platform = liveTargetPlatform({ spec, log: silentLog }, cleanUp);
  const { urls, verbs } = yield* startTargetOn(platform, spec, { cleanUp, emulation });
  const turnaroundsUs: number[] = [];
  function* look(): Task<void> {
    const { turnaroundUs } = (yield* verbs.status()).emulation!;
    if (turnaroundUs !== undefined) turnaroundsUs.push(turnaroundUs);
  }
  try {
    if (poll) cleanUp.add(startBusyPolling());
    const entry = new URL("../workers/rehearsing-host.js", import.meta.url);
    const host = startThread<RehearsingHost>(entry, undefined, silentLog);
    cleanUp.add(() => host.stop());
    yield* host.remote.run(urls[0]!, WARM_UP);
    const timer = every(wallClock, LOOK_NS, () => runTask(look(), () => undefined));
    cleanUp.add(() => timer.cancel());
    yield* host.remote.run(urls[0]!, ONE_AT_A_TIME);
    yield* cleanUp.run();
  } catch (error) {
    yield* cleanUp.after(error);
  }
  // The lower quartile, as whatever else the machine was doing can only have added to them.
  return (turnaroundsUs.sort((a, b) => a - b)[turnaroundsUs.length >> 2] ?? 0) * NS_PER_US;
}
