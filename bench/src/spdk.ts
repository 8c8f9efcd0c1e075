import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fill, NQN, overTcp, type RunningTarget } from "./nvmeof.js";
import { HOST_CORE, output, Server, TARGET_CORE } from "./processes.js";
import { MEASURED_SECONDS, mibOf, WARM_UP_SECONDS, type Workload } from "./workloads.js";

const coreMask = (core: number): string => `0x${(1 << core).toString(16)}`;

function configurationFor(port: number, workload: Workload, image: string | undefined): object {
  const call = (method: string, params: object): object => ({ method, params });
  const disk = { name: "disk", block_size: 512 };
  const createDisk = image
    ? call("bdev_aio_create", { ...disk, filename: image })
    : call("bdev_malloc_create", { ...disk, num_blocks: mibOf(workload) * 2048 });
  const address = { trtype: "TCP", adrfam: "IPv4", traddr: "127.0.0.1", trsvcid: String(port) };
  // Zero-copy makes SPDK faster on large transfers, and slower on small ones.
  const transport = { trtype: "TCP", max_queue_depth: 256, zcopy: !image && workload.bytes > 4096 };
  return {
    subsystems: [
      { subsystem: "bdev", config: [createDisk] },
      {
        subsystem: "nvmf",
        config: [
          call("nvmf_create_transport", transport),
          call("nvmf_create_subsystem", { nqn: NQN, allow_any_host: true }),
          call("nvmf_subsystem_add_ns", { nqn: NQN, namespace: { bdev_name: disk.name } }),
          call("nvmf_subsystem_add_listener", { nqn: NQN, listen_address: address }),
        ],
      },
    ],
  };
}

/** It serves `image`, or else memory. */
export async function startSpdkTarget(
  bin: string,
  workload: Workload,
  image?: string,
): Promise<RunningTarget> {
  const folder = mkdtempSync(join(tmpdir(), "nvmeof-bench-"));
  const configuration = join(folder, "spdk.json");
  try {
    const server = await Server.start((port) => {
      writeFileSync(configuration, JSON.stringify(configurationFor(port, workload, image)));
      return [
        join(bin, "nvmf_tgt"),
        ...["--no-huge", "--no-pci", "--disable-cpumask-locks", "-s", "1024"],
        ...["-m", coreMask(TARGET_CORE), "-r", join(folder, "rpc"), "-c", configuration],
      ];
    });
    return await fill(overTcp(server));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function runSpdkPerf(
  bin: string,
  { server }: RunningTarget,
  workload: Workload,
): Promise<number> {
  const { rw, bytes, depth, digests } = workload;
  const settings = { q: depth, o: bytes, w: rw, t: MEASURED_SECONDS, a: WARM_UP_SECONDS, s: 512 };
  const text = await server.use((port) =>
    output(
      [HOST_CORE],
      [
        join(bin, "spdk_nvme_perf"),
        ...["--no-huge", "-c", coreMask(HOST_CORE), ...(digests ? ["-H", "-I"] : [])],
        ...Object.entries(settings).flatMap(([flag, value]) => [`-${flag}`, String(value)]),
        ...["-r", `trtype:TCP adrfam:IPv4 traddr:127.0.0.1 trsvcid:${port} subnqn:${NQN}`],
      ],
    ),
  );
  const iops = /^Total\s*:\s*([\d.]+)/m.exec(text)?.[1];
  if (iops === undefined) throw new Error(`spdk_nvme_perf printed no total:\n${text}`);
  return Number(iops);
}
