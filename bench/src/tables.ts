import { TRANSPORT_NAMES } from "@nvmeof/config";
import { type Column, type Contenders, holdContest } from "./contest.js";
import { echoContender } from "./echo.js";
import { fioContender } from "./fio.js";
import { runOurInitiator, runOurLocalDrive, startOurTarget } from "./nvmeof.js";
import { Server } from "./processes.js";
import { simulatedIosPerSecond } from "./simulated.js";
import { runSpdkPerf, startSpdkTarget } from "./spdk.js";
import { LARGE_READS, smallReads, smallWrites, TCP_WORKLOADS, type Workload } from "./workloads.js";

export interface Table {
  readonly name: string;
  readonly columns: readonly Column[];
  /** Each row starts its servers when its turn comes. */
  readonly rows: readonly { name: string; prepare(): Promise<Contenders> }[];
}

export async function measureRow(
  { columns }: Table,
  row: Table["rows"][number],
  rounds: number,
): Promise<string[]> {
  try {
    return await holdContest(await row.prepare(), columns, rounds);
  } finally {
    Server.stopAll();
  }
}

function rowsOf(
  workloads: readonly Workload[],
  prepare: (workload: Workload) => Promise<Contenders>,
): Table["rows"] {
  return workloads.map((workload) => ({ name: workload.name, prepare: () => prepare(workload) }));
}

async function ourPair(transport: string, workload: Workload): Promise<Contenders> {
  const target = await startOurTarget(transport, workload);
  return { [transport]: () => runOurInitiator(target, workload) };
}

/** `bin` is the folder that holds SPDK's programs. */
export function tcpAgainstSpdk(bin: string): Table {
  return {
    name: "tcp",
    columns: [
      ["SPDK's pair, IOPS", "spdk"],
      ["our target ÷ SPDK's", "ourTarget", "spdk"],
      ["our initiator ÷ SPDK's", "ourInitiator", "spdk"],
      ["our pair ÷ SPDK's", "ours", "spdk"],
      ["our pair, IOPS", "ours"],
    ],
    rows: rowsOf(TCP_WORKLOADS, async (workload) => {
      const ours = await startOurTarget("tcp", workload);
      const spdk = await startSpdkTarget(bin, workload);
      return {
        ourTarget: () => runSpdkPerf(bin, ours, workload),
        spdk: () => runSpdkPerf(bin, spdk, workload),
        ourInitiator: () => runOurInitiator(spdk, workload),
        ours: () => runOurInitiator(ours, workload),
      };
    }),
  };
}

export const TCP_ALONE: Table = {
  name: "tcp",
  columns: [
    ["our pair, IOPS", "tcp"],
    ["socket echo, per second", "echo"],
    ["our pair ÷ socket echo", "tcp", "echo"],
    ["our pair ÷ fio null", "tcp", "fio"],
  ],
  rows: rowsOf(TCP_WORKLOADS, async (workload) => ({
    ...(await echoContender(workload)),
    ...(await ourPair("tcp", workload)),
    ...fioContender(workload),
  })),
};

export const PCIE: Table = {
  name: "pcie",
  columns: [
    ["pcie://, IOPS", "pcie"],
    ["pcie:// ÷ fio null", "pcie", "fio"],
    ["pcie:// ÷ tcp://", "pcie", "tcp"],
  ],
  rows: rowsOf([...[1, 8, 32, 128].map(smallReads), smallWrites(128)], async (workload) => ({
    ...fioContender(workload),
    pcie: () => runOurLocalDrive(workload),
    ...(await ourPair("tcp", workload)),
  })),
};

const EMULATED_FABRICS = ["iwarp", "roce", "ib", "fc"];

export const FABRICS: Table = {
  name: "fabrics",
  columns: [
    ["tcp://, IOPS", "tcp"],
    ...EMULATED_FABRICS.map((name): Column => [`${name}:// ÷ tcp://`, name, "tcp"]),
  ],
  rows: rowsOf([smallReads(1), smallReads(128), LARGE_READS], async (workload) => {
    const contenders: Contenders = {};
    for (const transport of ["tcp", ...EMULATED_FABRICS]) {
      Object.assign(contenders, await ourPair(transport, workload));
    }
    return contenders;
  }),
};

export const SIMULATOR: Table = {
  name: "simulator",
  columns: [
    ["simulated I/Os per wall second", "simulated"],
    ["÷ fio null", "simulated", "fio"],
  ],
  rows: TRANSPORT_NAMES.map((name) => ({
    name,
    prepare: () =>
      Promise.resolve({
        simulated: () => simulatedIosPerSecond(name),
        ...fioContender(smallReads(128)),
      }),
  })),
};
