import { type CheckOptions, type CheckReport, chooseChecks, Suite } from "@nvmeof/check";
import { parseEndpoint } from "@nvmeof/config";
import { checkTls } from "@nvmeof/host-runtime";
import { silentLog } from "@nvmeof/wire";
import { createCaptureFile } from "../capture-file.js";
import { promised } from "../promises.js";
import { liveHostPlatform, liveProfileOf } from "./host-platform.js";

/** A target that is well answers at once, and a check that hangs should not hold up the rest for long. */
const USUAL_TIMEOUT_SECONDS = 5;

/** Runs the conformance suite from this thread. */
export async function checkLive(url: string, options: CheckOptions): Promise<CheckReport> {
  const { log = silentLog, ioTimeout = USUAL_TIMEOUT_SECONDS, signal, onNote, onResult } = options;
  const checks = chooseChecks(options.only);
  const endpoint = parseEndpoint(url);
  const profile = liveProfileOf({ ...options, ioTimeout });
  checkTls(endpoint, profile);
  if (profile.pcap !== undefined) createCaptureFile(profile.pcap);
  const [platform, allowWrites] = [liveHostPlatform(log), options.allowWrites === true];
  const patienceNs = profile.timers.ioTimeoutNs;
  const suite = new Suite({ platform, endpoint, profile, allowWrites, patienceNs, onNote }, checks);
  const stop = (): void => suite.stop();
  if (signal?.aborted) return { checks: [], interrupted: true };
  signal?.addEventListener("abort", stop);
  try {
    return await promised(suite.run(onResult));
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}
