import { scenarioOf } from "@nvmeof/simulator";
import { formatComparison } from "../dist/comparison/index.js";

const NOTHING = { iops: 0, bytesPerSecond: 0, latencyUs: { mean: 0, p50: 0, p99: 0, p999: 0 } };

/**
 * 32 reads of 4 KiB in flight. What is not the drive's 80 us is spent in the host. As it stands, the
 * transport decides all of the result, and has an error of 10%.
 */
export function row(label, iops, rest = {}) {
  const mean = iops && 32e6 / iops;
  const figures = {
    ...{ iops, bytesPerSecond: iops * 4096 },
    latencyUs: { mean, p50: mean, p99: 2 * mean, p999: 3 * mean },
  };
  const isLocal = label === "pcie";
  return {
    ...{ label, transport: label, job: "db", point: {}, set: {}, ios: iops, errors: 0, ...figures },
    ...{
      read: figures,
      write: NOTHING,
      evidence: "calibrated",
      needs: `${label} cables`,
      steady: true,
    },
    ...{ typicalError: 0.1, errorOfItsPart: 0.1, transportShare: 1 },
    breakdownUs: { host: Math.max(mean - 80, 0), network: 0, target: 0, ssd: 80 },
    cpuUsPerIo: { host: 5, target: isLocal ? 0 : 5 },
    ...{ simulatedSeconds: 1, tooFewSamples: [], bottleneck: "queue-depth" },
    ...{ counters: {}, utilisation: { ssd: 0.5 }, findings: {}, ...rest },
  };
}

/** One read at a time, of which the transport decides `ownUs`, and the drive and light `fixedUs`. */
export function serialRow(label, fixedUs, ownUs, rest = {}) {
  const mean = fixedUs + ownUs;
  return row(label, 1e6 / mean, {
    latencyUs: { mean, p50: mean, p99: mean, p999: mean },
    breakdownUs: { host: ownUs, network: fixedUs - 80, target: 0, ssd: 80 },
    ...{ typicalError: 0.2, errorOfItsPart: 0.25, transportShare: ownUs / mean, ...rest },
  });
}

/** `given`, with how it stands against a budget. */
export function judged(given, met, maxIops, transportShare = 1) {
  const loads = [{ ...given, iodepth: 1, met }];
  if (maxIops > 0) loads.push({ ...given, iodepth: 64, iops: maxIops, transportShare, met: true });
  return { ...given, budget: { met, maxIops }, loads };
}

/** `given`, with a failure that it comes through after `stallSeconds`. */
export function failing(given, stallSeconds) {
  const stage = { ...given.read, errors: 0, steady: true, readStallSeconds: 0, recoverySeconds: 0 };
  const stages = [
    { ...stage, event: "start", seconds: 0, stallSeconds: 0 },
    { ...stage, event: "fail isl", seconds: 1, stallSeconds, recoverySeconds: stallSeconds },
  ];
  return { ...given, stages };
}

export const modelled = (results, rest = {}) => ({
  ...{ schema: 1, mode: "modelled", seed: 1, command: "nvmeof compare" },
  ...{ scenario: scenarioOf([]), results, ...rest },
});

/** All that a terminal can be told, with room enough that no sentence is wrapped. */
export const inFull = (comparison) => formatComparison(comparison, { details: true, width: 1000 });

export const textOf = (...results) => inFull(modelled(results));

export const UNCALIBRATED = { evidence: "uncalibrated" };
export const UNSETTLED = { steady: false, endedBy: "budget" };
