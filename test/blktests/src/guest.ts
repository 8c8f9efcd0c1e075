/** One boot of linux-peer's guest, which runs a list of tests over one link. */

import { execFileSync, spawn } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { Link, Test } from "./catalogue.js";
import { ADDRESS, PORTS } from "./layout.js";

const pathOf = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const LINUX_PEER = pathOf("../../linux-peer/linux-peer");
const SCHEMES: Record<Link, string> = { tcp: "tcp", rxe: "roce", siw: "iwarp" };
/** The guest ends a test after 900 s. This is for a guest that hangs. */
const SECONDS_FOR_A_BOOT = 7200;

/** The guest's `/share`. It holds the guest's disk, and a folder for each run. */
export const SHARE = join(
  process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
  "nvmeof-blktests",
);

/** Both do nothing if what they make is up to date. */
export function buildGuest(): void {
  mkdirSync(SHARE, { recursive: true });
  execFileSync(LINUX_PEER, ["build"], { stdio: "inherit" });
  execFileSync(pathOf("../make-root"), [join(SHARE, "root.img")], { stdio: "inherit" });
}

export interface Boot {
  readonly checkout: string;
  readonly link: Link;
  readonly tests: readonly (readonly [name: string, test: Test])[];
  /** A new folder under `SHARE`. Each test's results go to `results/NAME` in it. */
  readonly folder: string;
}

function prepare({ checkout, link, tests, folder }: Boot): void {
  for (const group of ["nvme", "zbd"])
    mkdirSync(join(folder, "results", group), { recursive: true });
  cpSync(pathOf("../guest"), join(folder, "guest"), { recursive: true });
  cpSync(pathOf("../../../examples/blktests"), join(folder, "examples"), { recursive: true });
  const parts = ["check", "common", "src", "tests/nvme", "tests/zbd"];
  execFileSync("tar", ["-C", checkout, "-cf", join(folder, "blktests.tar"), ...parts]);
  writeFileSync(
    join(folder, "addresses"),
    `NVMEOF_URL=${SCHEMES[link]}://${ADDRESS}:${PORTS.target}\n` +
      `NVMEOF_CONTROL=${ADDRESS}:${PORTS.control}\n` +
      `WITNESS=${ADDRESS}:${PORTS.witness}\n` +
      "export NVMEOF_URL NVMEOF_CONTROL\n",
  );
  const lines = tests.map(
    ([name, { way, namespace = "-", settings = [] }]) =>
      `${[name, way, namespace, ...settings].join(" ")}\n`,
  );
  writeFileSync(join(folder, "plan"), lines.join(""));
}

/** Yields each test's name as it ends. Whatever else the guest says goes to stderr. */
export async function* runInGuest(boot: Boot): AsyncGenerator<string> {
  prepare(boot);
  const { link, folder } = boot;
  const server = `"$NODE" "$WITNESS_JS" ${SCHEMES[link]} "$FOLDER"`;
  const peer = spawn(
    LINUX_PEER,
    [
      ...["run", "--cpus", "2", "--timeout", String(SECONDS_FOR_A_BOOT), "--share", SHARE],
      ...["--server", server, pathOf("../guest/enter.sh")],
      ...[link, join("/share", relative(SHARE, folder))],
    ],
    {
      stdio: ["ignore", "pipe", "inherit"],
      env: {
        ...process.env,
        NODE: process.execPath,
        WITNESS_JS: pathOf("witness.js"),
        FOLDER: folder,
      },
    },
  );
  const stop = (): boolean => peer.kill();
  process.on("exit", stop);
  for await (const line of createInterface(peer.stdout)) {
    const name = /^ended (\S+)$/.exec(line)?.[1];
    if (name === undefined) console.error(line);
    else yield name;
  }
  process.off("exit", stop);
}
