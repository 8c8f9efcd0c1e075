import type { TransportName } from "@nvmeof/config";
import { bytesNeeded, planRun, readJobs } from "@nvmeof/workload";
import { scenarioOf } from "./scenario.js";
import { BLOCK_BYTES, type Simulation } from "./simulation.js";

/** Those with a dot are a scenario's keys, and the others are fio's options. */
export type Keys = Readonly<Record<string, string | number | boolean>>;

const ENVIRONMENT = {
  variables: {},
  cpuCount: 1,
  pageBytes: 4096,
  memoryMiB: 1024,
  readFile: () => new Uint8Array(),
};
const LEAST_BYTES = 2 ** 30;

/** One job, whose clones report together. Without a `size` it never ends by itself. */
export function singleJob(transport: TransportName, keys: Keys): Simulation {
  const endless: Keys = "size" in keys ? {} : { time_based: 1, runtime: "1d" };
  const given = Object.entries({ group_reporting: 1, ...endless, ...keys });
  const isScenarios = (key: string): boolean => key.includes(".");
  const options = given.flatMap(([name, value]) =>
    isScenarios(name) ? [] : { name, value: String(value) },
  );
  const settings = given.flatMap(([key, value]) =>
    isScenarios(key) ? { key, text: String(value) } : [],
  );
  const jobSet = readJobs({ options }, ENVIRONMENT);
  const sizeBytes = Math.max(LEAST_BYTES, bytesNeeded(jobSet.jobs[0]!));
  const clones = planRun(jobSet, () => ({ sizeBytes, blockBytes: BLOCK_BYTES })).phases[0]!;
  return {
    transport,
    scenario: scenarioOf(settings),
    seed: 1,
    phases: [{ clones, nsids: clones.map(() => 1) }],
    namespaces: [{ nsid: 1, sizeBytes }],
  };
}
