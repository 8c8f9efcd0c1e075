/** One whole-run case, in terms that both our initiator and SPDK's understand. */
export interface Workload {
  readonly name: string;
  readonly rw: "randread" | "randwrite" | "read" | "write";
  readonly bytes: number;
  readonly depth: number;
  readonly digests?: boolean;
  readonly poll?: boolean;
  /** The namespace's size, if it is not `NAMESPACE_MIB`. */
  readonly mib?: number;
}

const NAMESPACE_MIB = 256;
export const WARM_UP_SECONDS = 1;
export const MEASURED_SECONDS = 2;

export function smallReads(depth: number): Workload {
  return { name: `4K read, depth ${depth}`, rw: "randread", bytes: 4096, depth };
}

export function smallWrites(depth: number): Workload {
  return { name: `4K write, depth ${depth}`, rw: "randwrite", bytes: 4096, depth };
}

const large = { bytes: 128 * 1024, depth: 16 } as const;
export const LARGE_READS: Workload = { name: "128K read, depth 16", rw: "read", ...large };
const LARGE_WRITES: Workload = { name: "128K write, depth 16", rw: "write", ...large };

export const IMAGE_WORKLOADS = [smallReads(32), smallWrites(32), LARGE_READS, LARGE_WRITES];

export const TCP_WORKLOADS: readonly Workload[] = [
  ...[32, 128].map(smallReads),
  ...[32, 128].map(smallWrites),
  LARGE_READS,
  LARGE_WRITES,
  { ...smallReads(128), name: "4K read, depth 128, digests", digests: true },
  { ...smallReads(1), name: "4K read, depth 1, --poll", poll: true },
];

export const mibOf = (workload: Workload): number => workload.mib ?? NAMESPACE_MIB;

/** The flags that fio and `nvmeof run` share. */
export function fioFlagsOf(workload: Workload): string[] {
  const { rw, bytes, depth } = workload;
  return [
    "--name=bench",
    `--rw=${rw}`,
    `--bs=${bytes}`,
    `--iodepth=${depth}`,
    `--size=${mibOf(workload)}m`,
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
