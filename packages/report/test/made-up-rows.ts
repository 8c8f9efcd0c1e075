import { scenarioOf } from "@nvmeof/simulator";
import { formatComparison } from "../dist/comparison/index.js";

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
    ...{ read: figures, evidence: "calibrated", needs: `${label} cables`, steady: true },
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

export const modelled = (results, rest = {}) => ({
  ...{ schema: 1, mode: "modelled", seed: 1, command: "nvmeof compare" },
  ...{ scenario: scenarioOf([]), results, ...rest },
});

export const textOf = (...results) => formatComparison(modelled(results));

export const UNCALIBRATED = { evidence: "uncalibrated" };
export const UNSETTLED = { steady: false, endedBy: "budget" };
