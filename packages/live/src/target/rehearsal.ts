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
/**
 * Which of the turnarounds stands for loopback. The quick ones are from while host and target
 * shared a core, which does not last: a host that sleeps for long soon has one of its own to wake.
 */
const QUANTILES = { busy: 0.75, sleepy: 0.9 };

interface Trial {
  readonly url: string;
  /** It fills while a host sends one command at a time. */
  readonly turnaroundsUs: readonly number[];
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
    return started.map(({ turnaroundsUs }, index) =>
      loopbackNsOf(turnaroundsUs, index === 0 ? QUANTILES.busy : QUANTILES.sleepy),
    );
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

function loopbackNsOf(turnaroundsUs: readonly number[], quantile: number): number | undefined {
  const usable = turnaroundsUs.filter((us) => us <= LONGEST_US).sort((a, b) => a - b);
  return usable.length > 0 ? usable[Math.floor(usable.length * quantile)]! * NS_PER_US : undefined;
}

function* startTrial(scheme: Scheme, emulation: Emulation, cleanUp: CleanUp): Task<Trial> {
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
