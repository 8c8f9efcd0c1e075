import { checkTarget, sourceOf, type StartOptions, type TargetOptions } from "@nvmeof/config";
import { type RunningTarget, startTargetOn, type StartExtras } from "@nvmeof/target-runtime";
import { CleanUp, silentLog, type Task } from "@nvmeof/wire";
import { controlMethodsOf } from "../control/control-methods.js";
import { serveControl } from "../control/control-server.js";
import { readFileBounded } from "../machine.js";
import { isSameFile } from "../output-guard.js";
import { awaited } from "../promises.js";
import { readSecretText } from "../security/secret-text.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";
import { liveTargetPlatform } from "./target-platform.js";
import { ThrottledLog } from "./throttled-log.js";

/** Starts a target on this thread, from its options and any file that they name. */
export function* startLiveTarget(given: StartOptions): Task<RunningTarget> {
  const { control, missedGuard, ...options } = yield* withFile(given);
  const spec = checkTarget(options, readSecretText);
  const log = new ThrottledLog(options.log ?? silentLog);
  const cleanUp = new CleanUp(wallClock);
  cleanUp.add(() => log.flush());
  const platform = liveTargetPlatform({ spec, log, pcap: options.pcap }, cleanUp);
  return yield* startTargetOn(platform, spec, {
    cleanUp,
    missedGuard,
    *lastStep({ verbs }) {
      if (options.poll) cleanUp.add(startBusyPolling());
      if (control === undefined) return;
      const server = yield* awaited(serveControl(control, controlMethodsOf(verbs), log));
      cleanUp.add(() => awaited(server.close()));
    },
  });
}

function* withFile(given: StartOptions): Task<TargetOptions & Pick<StartExtras, "missedGuard">> {
  const { config, openDevices, bindAddresses, onNote, beside } = sourceOf(given);
  if (config === undefined) return beside;
  // Loaded only now, so that a target with no file starts without the readers of files.
  const { readConfiguration } = yield* awaited(import("@nvmeof/config/target"));
  const { options, missedGuard, notes } = readConfiguration(
    config,
    { openDevices, bindAddresses },
    beside,
    { readFile: readFileBounded, readSecret: readSecretText, isSameFile },
  );
  for (const note of notes) onNote?.(note);
  return { ...options, missedGuard };
}
