import { fork } from "node:child_process";
import { once } from "node:events";
import { checkTarget, type Scheme } from "@nvmeof/config";
import { type Emulation, LONGEST_LOOPBACK_NS, startTargetOn } from "@nvmeof/target-runtime";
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
import { loadCoreAvoidance } from "./core-avoidance.js";
import { liveTargetPlatform } from "./target-platform.js";

const LOOK_NS = 10 * NS_PER_MS;
/** The host takes this name once it has warmed up. */
const TIMED_HOSTNQN = "nqn.2026-12.local.nvmeof:rehearsal";

interface Trial {
  readonly url: string;
  /** It fills while the host runs. */
  readonly turnaroundsNs: readonly number[];
}

/**
 * Runs our own host against a throwaway target for each of `trials`, and gives what loopback takes
 * with each. The first trial keeps its host busy, and any other lets it sleep. This also has V8
 * compile the code of both worlds, which would make the first real commands late.
 */
export function* rehearse(
  scheme: Scheme,
  trials: readonly Emulation[],
  poll = false,
): Task<(number | undefined)[]> {
  const cleanUp = new CleanUp(wallClock);
  try {
    const started: Trial[] = [];
    for (const trial of trials) started.push(yield* startTrial(scheme, trial, cleanUp));
    if (poll) cleanUp.add(startBusyPolling());
    yield* awaited(runHost(started.map(({ url }) => url)));
    yield* cleanUp.run();
    return started.map(({ turnaroundsNs }) => loopbackNsOf(turnaroundsNs));
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

function loopbackNsOf(turnaroundsNs: readonly number[]): number | undefined {
  // To allow for a wait for a core would make the hardware seem fast later on.
  const usable = turnaroundsNs.filter((ns) => ns <= LONGEST_LOOPBACK_NS).sort((a, b) => a - b);
  return usable[usable.length >> 1];
}

function* startTrial(scheme: Scheme, emulation: Emulation, cleanUp: CleanUp): Task<Trial> {
  const options = { listen: [`${scheme}://127.0.0.1:0`], namespaces: ["null"] };
  const spec = checkTarget(options, readSecretText);
  const platform = liveTargetPlatform({ spec, log: silentLog }, cleanUp);
  const target = yield* startTargetOn(platform, spec, { emulation });
  cleanUp.add(() => target.close());
  const turnaroundsNs: number[] = [];
  function* look(): Task<void> {
    const { turnaroundUs, hosts } = (yield* target.verbs.status()).emulation!;
    const isTimed = hosts.some(({ hostnqns }) => hostnqns.includes(TIMED_HOSTNQN));
    if (turnaroundUs !== undefined && isTimed) turnaroundsNs.push(turnaroundUs * NS_PER_US);
  }
  const timer = every(wallClock, LOOK_NS, () => runTask(look(), () => undefined));
  cleanUp.add(() => timer.cancel());
  return { url: target.urls[0]!, turnaroundsNs };
}

/**
 * In a process of its own, as a real host is, and on another core. A host that shares the target's
 * core has none to wake, and so is several times as quick, but that does not last.
 */
async function runHost(urls: readonly string[]): Promise<void> {
  const entry = new URL("../workers/rehearsing-host.js", import.meta.url);
  // A Ctrl-C is for the target's program to act on. The host ends by itself if the target has gone.
  const child = fork(entry, [TIMED_HOSTNQN, ...urls], {
    execArgv: [],
    stdio: "ignore",
    detached: true,
  });
  const avoidCore = loadCoreAvoidance();
  const timer = every(wallClock, LOOK_NS, () => child.pid && avoidCore?.(child.pid));
  const exit = once(child, "exit").finally(() => timer.cancel());
  const [status, signal] = (await exit) as [number | null, string | null];
  if (status === 0) return;
  const problem = `the host that times loopback ended with ${signal ?? `status ${status!}`}`;
  throw new NvmeofError("unreachable", `cannot emulate hardware here: ${problem}`);
}
