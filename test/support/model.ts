import { expect } from "vitest";
import { simulate, singleJob } from "@nvmeof/simulator";

/** Simulates one job. Keys with a dot are the scenario's, and all but `seed` and `ios` are fio's. */
export function model(transport, { seed = 1, ios, ...keys }) {
  const [outcome] = simulate({ ...singleJob(transport, keys), seed, ios });
  return figuresOf(outcome);
}

/** Simulates jobs of one clone each, side by side on every host. */
export function modelTogether(transport, { ios, ...shared }, jobs) {
  const alone = jobs.map((job) => singleJob(transport, { ...shared, ...job }));
  const clones = alone.map(
    (
      {
        phases: [
          {
            clones: [clone],
          },
        ],
      },
      index,
    ) => ({ ...clone, entry: { ...clone.entry, index } }),
  );
  const phases = [{ clones, nsids: clones.map(() => 1) }];
  return simulate({ ...alone[0], phases, ios }).map(figuresOf);
}

function figuresOf(outcome) {
  const sum = (of) => outcome.directions.reduce((total, each) => total + of(each), 0);
  const seconds = outcome.directions[0].runtimeNs / 1e9;
  const [host, network, target, ssd] = outcome.legsNs.map((ns) => ns / 1000);
  return {
    ...outcome,
    iops: outcome.ios / seconds,
    gbps: (sum(({ bytes }) => bytes) * 8) / seconds / 1e9,
    meanUs: sum(({ latNs }) => latNs.mean * latNs.count) / outcome.ios / 1000,
    legsUs: { host, network, target, ssd },
    hostCpuUs: outcome.cpuNs.host / outcome.ios / 1000,
    targetCpuUs: outcome.cpuNs.target / outcome.ios / 1000,
  };
}

export const NO_DRIVE = { "ssd.profile": "none" };

export const expectWithin = (share, actual, expected) =>
  expect(Math.abs(actual / expected - 1)).toBeLessThan(share);
