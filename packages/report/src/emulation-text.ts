import type { ResultOf } from "@nvmeof/live";
import { LATE_CAUSES } from "@nvmeof/target-runtime";
import { percent } from "./comparison/words.js";
import { counted } from "./counted.js";
import { asOneWord } from "./printable.js";

type Emulation = ResultOf<"model.fail">;
type Punctuality = Emulation["total"];

const us = (time: number): string => `${time < 10 ? time : Math.round(time)} us`;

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

function punctualityLine(punctuality: Punctuality, { excessTurnaroundUs }: Emulation): string {
  const { commands, modelledUs, lateUs, lateBecause } = punctuality;
  const late = `late by ${us(lateUs.mean)} (p99 ${us(lateUs.p99)}, most ${us(lateUs.max)})`;
  const inTime = excessTurnaroundUs === undefined ? "on time" : "sent in time, but CHECK THE HOST";
  const verdict = lateBecause ? `TOO LATE, as ${LATE_CAUSES[lateBecause]}` : inTime;
  return `${verdict}: ${counted(commands, "command")} of ${us(modelledUs)}, ${late}`;
}

export function failedLine({ failed }: Emulation): string {
  return `failed parts: ${failed.join(", ") || "none"}`;
}

function turnaroundLines({ turnaroundUs, excessTurnaroundUs }: Emulation): string[] {
  if (turnaroundUs === undefined) return [];
  const seen = `a host last came back after ${us(turnaroundUs)}: its live path, and any work of its own`;
  if (excessTurnaroundUs === undefined) return [seen];
  const advice = `start with --live-path-us ${Math.round(turnaroundUs)}`;
  return [
    seen,
    `if it did no work, it saw ${us(excessTurnaroundUs)} more than the modelled latency; ${advice}`,
  ];
}

export function emulationLines(emulation: Emulation): string[] {
  const { hosts, failed, seconds, lateSeconds, total, latest } = emulation;
  const lines = [
    ...turnaroundLines(emulation),
    ...hosts.map(({ name, hostnqns }) => `${name}: ${hostnqns.map(asOneWord).join(", ")}`),
    failed.length > 0 && failedLine(emulation),
    seconds > 0 && `in all, ${punctualityLine(total, emulation)}`,
    seconds > 1 && `in the last second, ${punctualityLine(latest, emulation)}`,
    lateSeconds > 0 && `too late in ${lateSeconds} of ${counted(seconds, "second")}`,
  ];
  return [...modelLines(emulation), ...lines.flatMap((line) => (line ? `  ${line}` : []))];
}
