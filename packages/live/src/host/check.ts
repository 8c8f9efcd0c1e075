import { type CheckOptions, type CheckReport, chooseChecks, Suite } from "@nvmeof/check";
import { promised } from "../promises.js";
import { prepareHostFor } from "./host-platform.js";

/** A target that is well answers at once, and a check that hangs should not hold up the rest for long. */
const USUAL_TIMEOUT_SECONDS = 5;

/** Runs the conformance suite from this thread. */
export async function checkLive(url: string, options: CheckOptions): Promise<CheckReport> {
  const { ioTimeout = USUAL_TIMEOUT_SECONDS, signal, onNote, onResult } = options;
  const checks = chooseChecks(options.only);
  const host = prepareHostFor(url, { ...options, ioTimeout });
  const allowWrites = options.allowWrites === true;
  const patienceNs = host.profile.timers.ioTimeoutNs;
  const suite = new Suite({ ...host, allowWrites, patienceNs, onNote }, checks);
  const stop = (): void => suite.stop();
  if (signal?.aborted) return { checks: [], interrupted: true };
  signal?.addEventListener("abort", stop);
  try {
    return await promised(suite.run(onResult));
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}
