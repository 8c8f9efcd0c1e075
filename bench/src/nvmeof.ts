import { fileURLToPath } from "node:url";
import { freePort, HOST_CORE, output, Server, TARGET_CORE } from "./processes.js";
import { fioFlagsOf, iopsIn, mibOf, type Workload } from "./workloads.js";

export const NQN = "nqn.2026-12.local.nvmeof:bench";

export const NVMEOF = [
  process.execPath,
  fileURLToPath(new URL("../../entry/nvmeof.js", import.meta.url)),
];
const FILL = ["--name=fill", "--rw=write", "--bs=128k", "--iodepth=8"];

/** Ours or SPDK's. */
export interface RunningTarget {
  readonly server: Server;
  readonly url: string;
}

const pollFlag = ({ poll }: Workload): string[] => (poll ? ["--poll"] : []);

function runOn({ server, url }: RunningTarget, flags: string[]): Promise<string> {
  const command = [...NVMEOF, "run", `--target=${url}`, "--allow-writes", ...flags];
  return server.use(() => output([HOST_CORE], command));
}

/** Writes the whole namespace, so that reads touch real memory. */
export async function fill(target: RunningTarget): Promise<RunningTarget> {
  await runOn(target, FILL);
  return target;
}

/** It serves `image`, or else memory. */
export async function startOurTarget(
  transport: string,
  workload: Workload,
  image?: string,
): Promise<RunningTarget> {
  const port = await freePort();
  const url = `${transport}://127.0.0.1:${port}${transport === "roce" ? `?udp=${port}` : ""}`;
  // Whatever the transport, the TCP listener shows when the target is up.
  const server = await Server.start((tcpPort) => [
    ...NVMEOF,
    "target",
    ...(transport === "tcp" ? [] : [`--listen=${url}`]),
    `--listen=tcp://127.0.0.1:${tcpPort}`,
    `--nqn=${NQN}`,
    image ? `--namespace=file=${image}` : `--namespace=size=${mibOf(workload)}m`,
    ...pollFlag(workload),
  ]);
  return fill(transport === "tcp" ? overTcp(server) : { server, url });
}

export function overTcp(server: Server): RunningTarget {
  return { server, url: `tcp://127.0.0.1:${server.port}/${NQN}` };
}

export async function runOurInitiator(target: RunningTarget, workload: Workload): Promise<number> {
  const digests = workload.digests ? ["--hdr-digest", "--data-digest"] : [];
  return iopsIn(await runOn(target, [...fioFlagsOf(workload), ...digests, ...pollFlag(workload)]));
}

export async function runOurLocalDrive(workload: Workload): Promise<number> {
  const size = `--size=${mibOf(workload)}m`;
  const flags = [...FILL, size, ...fioFlagsOf(workload), "--stonewall", ...pollFlag(workload)];
  return iopsIn(await output([TARGET_CORE, HOST_CORE], [...NVMEOF, "run", ...flags]));
}
