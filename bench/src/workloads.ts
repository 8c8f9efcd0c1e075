/** One whole-run case, in terms that both our initiator and SPDK's understand. */
export interface Workload {
  readonly name: string;
  readonly rw: "randread" | "randwrite" | "read" | "write";
  readonly bytes: number;
  readonly depth: number;
  readonly digests?: boolean;
  readonly poll?: boolean;
}

export const NAMESPACE_MIB = 256;
export const WARM_UP_SECONDS = 1;
export const MEASURED_SECONDS = 2;

const small = { rw: "randread", bytes: 4096 } as const;
const large = { bytes: 128 * 1024, depth: 16 } as const;

export const WORKLOADS: readonly Workload[] = [
  { name: "4K read, depth 128", ...small, depth: 128 },
  { name: "4K read, depth 32", ...small, depth: 32 },
  { name: "4K write, depth 128", ...small, rw: "randwrite", depth: 128 },
  { name: "4K read, depth 128, digests", ...small, depth: 128, digests: true },
  { name: "4K read, depth 1, --poll", ...small, depth: 1, poll: true },
  { name: "128K read, depth 16", ...large, rw: "read" },
  { name: "128K write, depth 16", ...large, rw: "write" },
];

/** The flags that fio and `nvmeof run` share. */
export function fioFlagsOf({ rw, bytes, depth }: Workload): string[] {
  return [
    "--name=bench",
    `--rw=${rw}`,
    `--bs=${bytes}`,
    `--iodepth=${depth}`,
    `--size=${NAMESPACE_MIB}m`,
    "--norandommap",
    "--time_based",
    `--ramp_time=${WARM_UP_SECONDS}`,
    `--runtime=${MEASURED_SECONDS}`,
    "--output-format=json",
  ];
}

/** The IOPS of the last job in fio's JSON, which may follow some notes. */
export function iopsIn(output: string): number {
  const { jobs } = JSON.parse(output.slice(output.indexOf("{"))) as {
    jobs: Record<"read" | "write", { iops: number }>[];
  };
  const { read, write } = jobs.at(-1)!;
  return read.iops + write.iops;
}
