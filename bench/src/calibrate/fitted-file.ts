import { readFileSync, writeFileSync } from "node:fs";

const FILE = new URL("../../../packages/simulator/src/calibration/fitted.json", import.meta.url);

/** Replaces these keys of the simulator's fitted.json, and keeps the others. */
export function updateFitted(keys: object): void {
  const before = JSON.parse(readFileSync(FILE, "utf8")) as object;
  writeFileSync(FILE, `${JSON.stringify({ ...before, ...keys }, undefined, 2)}\n`);
}
