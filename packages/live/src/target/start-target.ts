import { resolve } from "node:path";
import {
  checkTarget,
  sourceOf,
  type StartOptions,
  type TargetOptions,
  type TargetSpec,
} from "@nvmeof/config";
import {
  type Emulation,
  type RunningTarget,
  startTargetOn,
  type StartExtras,
} from "@nvmeof/target-runtime";
import { CleanUp, formatAddress, silentLog, type Task } from "@nvmeof/wire";
import { ClientTraces } from "../control/client-traces.js";
import { controlMethodsOf } from "../control/control-methods.js";
import { serveControl } from "../control/control-server.js";
import { isSameFile } from "../output-guard.js";
import { awaited } from "../promises.js";
import { readFileBounded } from "../read-bounded.js";
import { readSecretText } from "../security/secret-text.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";
import { liveTargetPlatform } from "./target-platform.js";
import { ThrottledLog } from "./throttled-log.js";

export interface LiveTarget extends RunningTarget {
  /** The URL of its metrics, if it serves any. */
  readonly metrics: string | undefined;
}

/** What is known of the file that a target's options came from. */
interface Provenance extends Pick<StartExtras, "missedGuard"> {
  /** Its path, if it is in our own format. */
  readonly ownFile?: string;
}

/** Builds the hardware that `spec.emulation` asks for. The model lies above this package. */
export type EmulationBuilder = (
  spec: TargetSpec,
  options: Pick<StartOptions, "poll" | "onNote">,
) => Promise<Emulation>;

/**
 * Starts a target on this thread, from its options and any file that they name. It keeps statistics
 * if someone can ask for them: over a socket, or because the caller is `inquiring`.
 */
export function* startLiveTarget(
  given: StartOptions,
  buildEmulation: EmulationBuilder,
  { inquiring = false } = {},
): Task<LiveTarget> {
  const folder = process.cwd();
  const { missedGuard, ownFile, ...options } = yield* withFile(given);
  const { control } = options;
  const statistics = options.statistics ?? (inquiring || control !== undefined || undefined);
  const spec = checkTarget({ ...options, statistics }, readSecretText);
  const emulation =
    spec.emulation &&
    (yield* awaited(buildEmulation(spec, { poll: options.poll, onNote: given.onNote })));
  const log = new ThrottledLog(options.log ?? silentLog);
  const cleanUp = new CleanUp(wallClock);
  cleanUp.add(() => log.flush());
  const platform = liveTargetPlatform(
    { spec, log, pcap: options.pcap, poll: options.poll },
    cleanUp,
  );
  let metrics: string | undefined;
  const target = yield* startTargetOn(platform, spec, {
    cleanUp,
    missedGuard,
    emulation,
    *save(file, live) {
      const { saveToFile } = yield* awaited(import("./save-target.js"));
      const isLoopbackOnly = missedGuard !== undefined;
      return yield* awaited(
        saveToFile(file, { given: options, folder, live, isLoopbackOnly, ownFile }),
      );
    },
    *lastStep(running) {
      if (options.poll) cleanUp.add(startBusyPolling());
      if (spec.metrics) {
        // Loaded only now, as Prometheus's library and Node's HTTP would slow every start.
        const { serveMetrics } = yield* awaited(import("../metrics/metrics-server.js"));
        const server = yield* awaited(serveMetrics(spec.metrics, running, log));
        cleanUp.add(() => awaited(server.close()));
        metrics = server.url;
        options.metrics = formatAddress(server.address);
      }
      if (control === undefined) return;
      const traces = new ClientTraces(running.monitor);
      const methods = controlMethodsOf(running.verbs, traces);
      const server = yield* awaited(serveControl(control, methods, traces, log));
      cleanUp.add(() => awaited(server.close()));
    },
  });
  return Object.assign(target, { metrics });
}

function* withFile(given: StartOptions): Task<TargetOptions & Provenance> {
  const { config, openDevices, bindAddresses, onNote, beside } = sourceOf(given);
  if (config === undefined) return beside;
  // Loaded only now, so that a target with no file starts without the readers of files.
  const { readConfiguration } = yield* awaited(import("@nvmeof/config/target"));
  const { options, isImported, missedGuard, notes } = readConfiguration(
    config,
    { openDevices, bindAddresses },
    beside,
    { readFile: readFileBounded, readSecret: readSecretText, isSameFile },
  );
  for (const note of notes) onNote?.(note);
  return { ...options, missedGuard, ownFile: isImported ? undefined : resolve(config) };
}
