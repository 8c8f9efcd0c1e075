import type { TransportName } from "@nvmeof/config";
import { simulate, singleJob } from "@nvmeof/simulator";

const JOB = { rw: "randread", bs: "4k", iodepth: 128 };
const WARM_UP_IOS = 30_000;
const TIMED_SECONDS = 2;

/** Connecting, and the model's own warm-up, take time here but count for no I/Os. */
function iosPerSecond(transport: TransportName, ios: number): number {
  const startMs = performance.now();
  const [outcome] = simulate({ ...singleJob(transport, JOB), ios });
  return outcome!.ios / ((performance.now() - startMs) / 1000);
}

/** The 4 KiB random reads, at depth 128, that one simulation completes in each wall second. */
export function simulatedIosPerSecond(transport: TransportName): number {
  // The first run has the code compiled, and the second says how many I/Os will fill the time.
  iosPerSecond(transport, WARM_UP_IOS);
  const estimate = iosPerSecond(transport, WARM_UP_IOS);
  return iosPerSecond(transport, Math.ceil(estimate * TIMED_SECONDS));
}
