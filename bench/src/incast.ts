/** The same incast in our model and in htsim, a simulator of packets alone (Broadcom/csg-htsim). */

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { NS_PER_MS, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import type { Contender } from "./contest.js";
import { NVMEOF } from "./nvmeof.js";
import { HOST_CORE, output, TARGET_CORE } from "./processes.js";
import type { Table } from "./table.js";

const SENDERS = 16;
const BYTES_EACH = 256 * 2 ** 20;
const IO_BYTES = 2 ** 20;
const PACKET_BYTES = 4096;
const GBPS = 100;
/** With less, htsim prints a warning for each packet that PFC lets into a full queue. */
const QUEUE_PACKETS = 1000;
const CORES = [TARGET_CORE, HOST_CORE];
/** How far the two may differ on when the incast ends. Their packets' headers are not of one size. */
const TOLERANCE = 0.02;

/** Runs the incast, and gives the virtual time at which its last sender is done. */
type Simulator = () => Promise<number>;

/** Asking for more I/Os than the job has makes the model simulate them all, and estimate none. */
async function ours(): Promise<number> {
  const job = { name: "incast", rw: "write", bs: IO_BYTES, iodepth: 2, size: BYTES_EACH };
  const run = { transports: "roce", ios: (2 * SENDERS * BYTES_EACH) / IO_BYTES };
  const scenario = {
    "host.count": SENDERS,
    "path.switches": 3,
    "ethernet.gbps": GBPS,
    "ethernet.ecn": false,
    "ssd.profile": "none",
  };
  const flags = [
    ...Object.entries({ ...job, ...run }).map(([name, value]) => `--${name}=${value}`),
    ...Object.entries(scenario).map(([key, value]) => `--set=${key}=${value}`),
  ];
  const json = await output(CORES, [...NVMEOF, "compare", ...flags, "--json"]);
  const { results } = JSON.parse(json) as { results: [{ completionSeconds: number }] };
  return results[0].completionSeconds * NS_PER_S;
}

/** A fat tree of two tiers has four of its 32 nodes on a leaf, so nodes 4 and up are three switches from 0. */
async function htsim(program: string): Promise<number> {
  const [nodes, firstSender] = [32, 4];
  const connections = Array.from(
    { length: SENDERS },
    (_, index) => `${firstSender + index}->0 start 0 size ${BYTES_EACH}\n`,
  );
  const folder = await mkdtemp(join(tmpdir(), "nvmeof-bench-"));
  const matrix = join(folder, "incast.cm");
  const wireUs = (SENDERS * BYTES_EACH * 8) / GBPS / NS_PER_US;
  const options = {
    ...{ nodes, tiers: 2, strat: "ecmp_host", paths: 1, linkspeed: 1000 * GBPS, mtu: PACKET_BYTES },
    ...{ q: QUEUE_PACKETS, tm: matrix, o: join(folder, "log"), end: Math.ceil(1.1 * wireUs) },
  };
  const flags = Object.entries(options).flatMap(([name, value]) => [`-${name}`, String(value)]);
  try {
    await writeFile(matrix, [`Nodes ${nodes}\nConnections ${SENDERS}\n`, ...connections]);
    // htsim leaves a file wherever it runs.
    const text = await output(CORES, [resolve(program), ...flags], folder);
    const ends = [...text.matchAll(/finished at (\S+)/g)];
    if (ends.length !== SENDERS) throw new Error(`htsim finished ${ends.length} of its flows`);
    return Math.max(...ends.map(([, us]) => Number(us))) * NS_PER_US;
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** `program` is htsim's `htsim_roce`. Each is timed from the start of its process to its exit. */
export function incastAgainstHtsim(program: string): Table {
  let firstEndNs: number | undefined;
  const timed =
    (simulate: Simulator): Contender =>
    async () => {
      const startMs = performance.now();
      const endNs = await simulate();
      const seconds = (performance.now() - startMs) / 1000;
      firstEndNs ??= endNs;
      if (!(Math.abs(endNs / firstEndNs - 1) <= TOLERANCE)) {
        const [first, later] = [firstEndNs, endNs].map((ns) => (ns / NS_PER_MS).toFixed(1));
        throw new Error(`the incast ends at ${first} ms in htsim, but at ${later} ms in the model`);
      }
      return (SENDERS * BYTES_EACH) / PACKET_BYTES / seconds;
    };
  return {
    name: "incast",
    columns: [
      ["htsim, packets per wall second", "htsim"],
      ["ours, packets per wall second", "ours"],
      ["ours ÷ htsim", "ours", "htsim"],
    ],
    rows: [
      {
        name: `roce, ${SENDERS} to 1`,
        floors: { ours: 1 },
        prepare: () => Promise.resolve({ htsim: timed(() => htsim(program)), ours: timed(ours) }),
      },
    ],
  };
}
