import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const NVMEOF = fileURLToPath(new URL("../../../entry/nvmeof.js", import.meta.url));

/** A program's stdout. It throws if the program is missing or fails. */
export function outputOf(program: string, args: readonly string[]): string {
  const { error, status, stdout, stderr } = spawnSync(program, args, {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    timeout: 300_000,
  });
  if (error) {
    throw new Error(`could not run ${program} (.ci/run shows how to install it): ${error.message}`);
  }
  if (status !== 0) throw new Error(`${program} exited with ${status}:\n${stderr}${stdout}`);
  return stdout;
}
