/** A thousand busy connections: none may starve, miss a keep-alive, or leave memory behind. */

import { connect, type Connection, type HostOptions, runJobs } from "@nvmeof/api";
import { median } from "../median.js";
import { KEPT_HEADINGS, watchMemory } from "./kept-memory.js";
import { Pauses } from "./pauses.js";
import { Table } from "./table.js";
import { TargetProcess } from "./target-process.js";
import { Warnings } from "./warnings.js";
import { accessFor, hostOn, NQN, subsystemAt, type Way } from "./ways.js";

const CONNECTIONS = 1000;
/** Three keep-alive timeouts. */
const SECONDS = 15;
const DEPTH = 4;
const SMALL_BLOCKS = 8;
const LARGE_BLOCKS = 128;
/** A queue that does less than this part of the median queue's work has starved. */
const FAIR_PART = 0.25;

/** Resolves to the I/Os that each queue did. */
type Load = (url: string, hosts: readonly HostOptions[]) => Promise<number[]>;

const oneHost: Load = async (target, [host]) => {
  const job = { rw: "randrw", bssplit: "4k/75:64k/25", iodepth: DEPTH, size: "64m" };
  const { jobs, nvmeof } = await runJobs({
    ...host,
    target,
    jobs: [{ ...job, numjobs: CONNECTIONS - 1, time_based: true, runtime: SECONDS }],
  });
  if (nvmeof.failures) throw new Error(nvmeof.failures[0]);
  if (nvmeof.ioQueues < jobs.length) throw new Error(`there were ${nvmeof.ioQueues} queues`);
  return jobs.map(({ read, write }) => read.total_ios + write.total_ios);
};

const manyHosts: Load = async (url, hosts) => {
  const connections: Connection[] = [];
  try {
    for (const host of hosts) connections.push(await connect(url, { ...host, nrIoQueues: 1 }));
    const endMs = performance.now() + SECONDS * 1000;
    const data = new Uint8Array(LARGE_BLOCKS * 512);
    return await Promise.all(
      connections.map(async ({ namespaces: [disk] }, index) => {
        let ios = 0;
        const work = async (): Promise<void> => {
          while (performance.now() < endMs) {
            const blocks = ++ios % 8 < 2 ? LARGE_BLOCKS : SMALL_BLOCKS;
            const lba = index * LARGE_BLOCKS;
            if (ios % 2) await disk!.read(lba, blocks);
            else await disk!.write(lba, data.subarray(0, blocks * 512));
          }
        };
        await Promise.all(Array.from({ length: DEPTH }, work));
        return ios - DEPTH;
      }),
    );
  } finally {
    await Promise.all(connections.map((each) => each.close()));
  }
};

export async function crowd(ways: readonly Way[]): Promise<void> {
  const title = `${CONNECTIONS} connections, each I/O queue at depth ${DEPTH}, for ${SECONDS} s`;
  const table = new Table(title, [
    "way",
    "hosts",
    "fewest I/Os",
    "median",
    "most",
    ...KEPT_HEADINGS,
  ]);
  for (const way of ways) {
    await measure(table, way, 1, oneHost);
    await measure(table, way, CONNECTIONS / 2, manyHosts);
  }
}

async function measure(table: Table, way: Way, hostCount: number, load: Load): Promise<void> {
  const log = new Warnings();
  const hosts = Array.from({ length: hostCount }, (_, i) => ({ ...hostOn(way, i), log }));
  const target = new TargetProcess();
  const judgeMemory = await watchMemory(target);
  const options = { nqn: NQN, listen: [way.listener], ...accessFor(hosts) };
  const [url] = await target.call("start", options);
  const complaints: string[] = [];
  const pauses = new Pauses();
  const counts = await load(subsystemAt(url!), hosts).catch((error: unknown) => {
    complaints.push(String(error));
    return [0];
  });
  // Either end warns of a keep-alive that it misses.
  complaints.unshift(...(await target.call("takeWarnings")), ...log.takeAll());
  const [fewest, usual] = [Math.min(...counts), median(counts)];
  if (fewest <= usual * FAIR_PART) complaints.push("a queue starved");
  if (complaints.length > 0) complaints.unshift(pauses.describe());
  pauses.stop();
  await target.call("close");
  const kept = await judgeMemory();
  await target.stop();
  table.add(
    [way.name, hostCount, fewest, usual, Math.max(...counts), ...kept.cells],
    [...complaints, ...kept.complaints],
  );
}
