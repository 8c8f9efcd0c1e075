import { fileURLToPath } from "node:url";
import { HOST_CORE, output, Server, TARGET_CORE } from "./processes.js";
import { fioFlagsOf, iopsIn, NAMESPACE_MIB, type Workload } from "./workloads.js";

export const NQN = "nqn.2026-12.local.nvmeof:bench";

const NVMEOF = [process.execPath, fileURLToPath(new URL("../../entry/nvmeof.js", import.meta.url))];
const FILL = ["--name=fill", "--rw=write", "--bs=128k", "--iodepth=8", `--size=${NAMESPACE_MIB}m`];

const pollFlag = ({ poll }: Workload): string[] => (poll ? ["--poll"] : []);
const targetFlag = (port: number): string => `--target=tcp://127.0.0.1:${port}/${NQN}`;

/** Writes the whole namespace, so that reads touch real memory. */
export async function fill(target: Server): Promise<Server> {
  await target.use((port) =>
    output([HOST_CORE], [...NVMEOF, "run", targetFlag(port), "--allow-writes", ...FILL]),
  );
  return target;
}

export function startOurTarget(workload: Workload): Promise<Server> {
  return Server.start((port) => [
    ...NVMEOF,
    "target",
    `--listen=tcp://127.0.0.1:${port}`,
    `--nqn=${NQN}`,
    `--namespace=size=${NAMESPACE_MIB}m`,
    ...pollFlag(workload),
  ]);
}

export async function runOurInitiator(port: number, workload: Workload): Promise<number> {
  const digests = workload.digests ? ["--hdr-digest", "--data-digest"] : [];
  const flags = [...fioFlagsOf(workload), ...digests, ...pollFlag(workload), "--allow-writes"];
  return iopsIn(await output([HOST_CORE], [...NVMEOF, "run", targetFlag(port), ...flags]));
}

export async function runOurLocalDrive(workload: Workload): Promise<number> {
  const flags = [...FILL, ...fioFlagsOf(workload), "--stonewall", ...pollFlag(workload)];
  return iopsIn(await output([TARGET_CORE, HOST_CORE], [...NVMEOF, "run", ...flags]));
}
