/** The comparisons that need no SPDK. */

import { TRANSPORT_NAMES } from "@nvmeof/config";
import type { Column, Contenders, Floors } from "./contest.js";
import { echoContender } from "./echo.js";
import { fioContender } from "./fio.js";
import { runOurInitiator, runOurLocalDrive, startOurTarget } from "./nvmeof.js";
import { simulatedIosPerSecond } from "./simulated.js";
import { rowsOf, type Table } from "./table.js";
import { LARGE_READS, smallReads, smallWrites, TCP_WORKLOADS, type Workload } from "./workloads.js";

async function ourPair(transport: string, workload: Workload): Promise<Contenders> {
  const target = await startOurTarget(transport, workload);
  return { [transport]: () => runOurInitiator(target, workload) };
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
  rows: rowsOf(
    [smallReads(1), smallReads(128), LARGE_READS],
    async (workload) => {
      const contenders: Contenders = {};
      for (const transport of ["tcp", ...EMULATED_FABRICS]) {
        Object.assign(contenders, await ourPair(transport, workload));
      }
      return contenders;
    },
    ({ depth }): Floors => (depth === 128 ? { roce: 1 / 6, ib: 1 / 6 } : {}),
  ),
};

export const SIMULATOR: Table = {
  name: "simulator",
  columns: [
    ["simulated I/Os per wall second", "simulated"],
    ["÷ fio null", "simulated", "fio"],
  ],
  rows: TRANSPORT_NAMES.map((name) => ({
    name,
    floors: { simulated: 1 / 40 },
    prepare: () =>
      Promise.resolve({
        simulated: () => simulatedIosPerSecond(name),
        ...fioContender(smallReads(128)),
      }),
  })),
};
