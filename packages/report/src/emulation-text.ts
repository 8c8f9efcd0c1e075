import type { ResultOf } from "@nvmeof/live";
import { counted } from "./counted.js";

type Emulation = ResultOf<"model.fail">;
type Punctuality = Emulation["total"];

const CAUSES: Readonly<Record<NonNullable<Punctuality["lateBecause"]>, string>> = {
  machine: "this machine cannot keep up",
  store: "the real store is too slow",
  "live-path": "the modelled latency is below the live path's",
};

const us = (time: number): string => `${time < 10 ? time : Math.round(time)} us`;
const percent = (share: number): string => `${Math.round(share * 100)}%`;

function trustOf({ calibrated, typicalError, baselineError }: Emulation): string {
  const error = `${calibrated ? "" : "uncalibrated; "}typical error ${percent(typicalError)}`;
  return baselineError === undefined
    ? error
    : `${error}; within ${percent(baselineError)} of the baseline`;
}

/** What is known before any host has come. */
export function modelLines(emulation: Emulation): string[] {
  const { transport, unloadedUs, livePathUs } = emulation;
  return [
    `Emulating ${transport} (modelled; ${trustOf(emulation)})`,
    `  4 KiB at depth 1: a read takes ${us(unloadedUs.read)}, and a write ${us(unloadedUs.write)}`,
    `  ${us(livePathUs)} of that is left for the live path, from a host to here and back`,
  ];
}

function punctualityLine({ commands, modelledUs, lateUs, lateBecause }: Punctuality): string {
  const late = `late by ${us(lateUs.mean)} (p99 ${us(lateUs.p99)}, most ${us(lateUs.max)})`;
  const verdict = lateBecause ? `TOO LATE, as ${CAUSES[lateBecause]}` : "on time";
  return `${verdict}: ${counted(commands, "command")} of ${us(modelledUs)}, ${late}`;
}

export function failedLine({ failed }: Emulation): string {
  return `failed: ${failed.join(", ") || "nothing"}`;
}

export function emulationLines(emulation: Emulation): string[] {
  const { turnaroundUs, hosts, failed, seconds, lateSeconds, total, latest } = emulation;
  const lines = [
    turnaroundUs !== undefined &&
      `a host at depth 1 last came back after ${us(turnaroundUs)}: its live path, and any work of its own`,
    ...hosts.map(({ name, hostnqns }) => `${name}: ${hostnqns.join(", ")}`),
    failed.length > 0 && failedLine(emulation),
    seconds > 0 && `in all, ${punctualityLine(total)}`,
    seconds > 1 && `in the last second, ${punctualityLine(latest)}`,
    lateSeconds > 0 && `too late in ${lateSeconds} of ${counted(seconds, "second")}`,
  ];
  return [...modelLines(emulation), ...lines.flatMap((line) => (line ? `  ${line}` : []))];
}
