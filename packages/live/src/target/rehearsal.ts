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
/** A longer turnaround is a wait for a core. To allow for it would make the hardware seem fast later on. */
const LONGEST_US = 250;

interface Stage {
  readonly url: string;
  /** It fills while a host sends one command at a time. */
  readonly turnaroundsUs: readonly number[];
}

/**
 * Runs our own host against a throwaway target for each of `trials`, and gives what loopback takes
 * with each. It also has V8 compile the code of both worlds, which would make the first real commands late.
 */
export function* rehearse(
  scheme: Scheme,
  trials: readonly Emulation[],
  poll = false,
): Task<(number | undefined)[]> {
  const cleanUp = new CleanUp(wallClock);
  try {
    const stages: Stage[] = [];
    for (const trial of trials) stages.push(yield* startStage(scheme, trial, cleanUp));
    if (poll) cleanUp.add(startBusyPolling());
    yield* awaited(runHost(stages.map(({ url }) => url)));
    yield* cleanUp.run();
    return stages.map(({ turnaroundsUs }) => loopbackNsOf(turnaroundsUs));
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

/** The upper quartile, as the quick ones are from while host and target shared a core, which does not last. */
function loopbackNsOf(turnaroundsUs: readonly number[]): number | undefined {
  const usable = turnaroundsUs.filter((us) => us <= LONGEST_US).sort((a, b) => a - b);
  return usable.length > 0 ? usable[Math.floor(usable.length * 0.75)]! * NS_PER_US : undefined;
}

function* startStage(scheme: Scheme, emulation: Emulation, cleanUp: CleanUp): Task<Stage> {
  const options = { listen: [`${scheme}://127.0.0.1:0`], namespaces: ["null"] };
  const spec = checkTarget(options, readSecretText);
  const platform = liveTargetPlatform({ spec, log: silentLog }, cleanUp);
  const target = yield* startTargetOn(platform, spec, { emulation });
  cleanUp.add(() => target.close());
  const turnaroundsUs: number[] = [];
  function* look(): Task<void> {
    const { turnaroundUs, hosts } = (yield* target.verbs.status()).emulation!;
    if (turnaroundUs !== undefined && hosts.length > 0) turnaroundsUs.push(turnaroundUs);
  }
  const timer = every(wallClock, LOOK_NS, () => runTask(look(), () => undefined));
  cleanUp.add(() => timer.cancel());
  return { url: target.urls[0]!, turnaroundsUs };
}

/** In a process of its own, as a real host is. */
async function runHost(urls: readonly string[]): Promise<void> {
  const entry = new URL("../workers/rehearsing-host.js", import.meta.url);
  // A Ctrl-C is for the target's program to act on. The host ends by itself if the target has gone.
  const child = fork(entry, urls, { execArgv: [], stdio: "ignore", detached: true });
  const [status, signal] = (await once(child, "exit")) as [number | null, string | null];
  if (status === 0) return;
  const problem = `the host that times loopback ended with ${signal ?? `status ${status!}`}`;
  throw new NvmeofError("unreachable", `cannot emulate hardware here: ${problem}`);
}
