import type { TransportName } from "@nvmeof/config";
import { NVMEOF } from "./nvmeof.js";
import { HOST_CORE, output, TARGET_CORE } from "./processes.js";

/** Enough for a run of a few seconds. */
const IOS = 250_000;
const JOB = ["--name=bench", "--rw=randread", "--bs=4k", "--iodepth=128"];

/**
 * The 4 KiB random reads, at depth 128, that `nvmeof compare` simulates in each second from the start
 * of its process to its exit. Only the I/Os of the result count, and not those of the model's warm-up.
 */
export async function simulatedIosPerSecond(transport: TransportName): Promise<number> {
  const flags = [...JOB, `--transports=${transport}`, `--ios=${IOS}`, "--json"];
  const startMs = performance.now();
  const json = await output([TARGET_CORE, HOST_CORE], [...NVMEOF, "compare", ...flags]);
  const seconds = (performance.now() - startMs) / 1000;
  const { results } = JSON.parse(json) as { results: [{ ios: number }] };
  return results[0].ios / seconds;
}
