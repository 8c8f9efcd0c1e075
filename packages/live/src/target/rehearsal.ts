import { fork } from "node:child_process";
import { once } from "node:events";
import { checkTarget, type Scheme } from "@nvmeof/config";
import { type Emulation, startTargetOn } from "@nvmeof/target-runtime";
import {
  CleanUp,
  every,
  NS_PER_MS,
  NS_PER_US,
  NvmeofError,
  runTask,
  silentLog,
  type Task,
} from "@nvmeof/wire";
import { awaited } from "../promises.js";
import { readSecretText } from "../security/secret-text.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";
import { liveTargetPlatform } from "./target-platform.js";

const LOOK_NS = 10 * NS_PER_MS;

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
    const timer = every(wallClock, LOOK_NS, () => runTask(look(), () => undefined));
    cleanUp.add(() => timer.cancel());
    yield* awaited(runHost(urls[0]!));
    yield* cleanUp.run();
  } catch (error) {
    yield* cleanUp.after(error);
  }
  // The upper quartile. The quick ones are from while both shared a core, which does not last.
  const quartile = Math.floor(turnaroundsUs.length * 0.75);
  return (turnaroundsUs.sort((a, b) => a - b)[quartile] ?? 0) * NS_PER_US;
}

/** In a process of its own, as a real host is. To wake a thread can take a quarter of the time. */
async function runHost(url: string): Promise<void> {
  const entry = new URL("../workers/rehearsing-host.js", import.meta.url);
  // A Ctrl-C is for the target, which winds up once it has started.
  const child = fork(entry, [url], { execArgv: [], stdio: "ignore", detached: true });
  const [status, signal] = (await once(child, "exit")) as [number | null, string | null];
  if (status === 0) return;
  const problem = `the host that times loopback ended with ${signal ?? `status ${status!}`}`;
  throw new NvmeofError("unreachable", `cannot emulate hardware here: ${problem}`);
}
