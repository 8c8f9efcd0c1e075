import { bytesNeeded, planRun, readJobs } from "@nvmeof/workload";
import { scenarioOf, simulate } from "../dist/index.js";

const environment = { variables: {}, cpuCount: 2, pageBytes: 4096, memoryMiB: 1024 };
const textsOf = (object) =>
  Object.entries(object).map(([name, value]) => ({ name, value: String(value) }));

/** Simulates one job. Keys with a dot are the scenario's, and all but `seed` and `ios` are fio's. */
export function model(transport, { seed = 1, ios, ...keys }) {
  const all = textsOf(keys);
  const endless = keys.size ? {} : { time_based: 1, runtime: "1d" };
  const options = [
    ...textsOf({ group_reporting: 1, ...endless }),
    ...all.filter(({ name }) => !name.includes(".")),
  ];
  const settings = all
    .filter(({ name }) => name.includes("."))
    .map(({ name, value }) => ({ key: name, text: value }));
  const jobSet = readJobs({ options }, environment);
  const sizeBytes = Math.max(2 ** 30, bytesNeeded(jobSet.jobs[0]));
  const [clones] = planRun(jobSet, () => ({ sizeBytes, blockBytes: 512 })).phases;
  const [outcome] = simulate({
    transport,
    scenario: scenarioOf(settings),
    seed,
    ios,
    phases: [{ clones, nsids: clones.map(() => 1) }],
    namespaces: [{ nsid: 1, sizeBytes }],
  });
  const sum = (of) => outcome.directions.reduce((total, each) => total + of(each), 0);
  const seconds = outcome.directions[0].runtimeNs / 1e9;
  const [host, network, target, ssd] = outcome.stagesNs.map((ns) => ns / 1000);
  return {
    ...outcome,
    iops: outcome.ios / seconds,
    gbps: (sum(({ bytes }) => bytes) * 8) / seconds / 1e9,
    meanUs: sum(({ latNs }) => latNs.mean * latNs.count) / outcome.ios / 1000,
    stagesUs: { host, network, target, ssd },
    hostCpuUs: outcome.cpuNs.host / outcome.ios / 1000,
    targetCpuUs: outcome.cpuNs.target / outcome.ios / 1000,
  };
}

export const NO_DRIVE = { "ssd.profile": "none" };
