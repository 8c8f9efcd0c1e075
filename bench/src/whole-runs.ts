import { fill, runOurInitiator, runOurLocalDrive, startOurTarget } from "./nvmeof.js";
import { HOST_CORE, isInstalled, output, type Server } from "./processes.js";
import { runSpdkPerf, startSpdkTarget } from "./spdk.js";
import { fioFlagsOf, iopsIn, type Workload } from "./workloads.js";

type Contender = () => Promise<number>;

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** Each round runs every contender once, so that a ratio compares neighbours in time. */
async function interleave(
  contenders: Map<string, Contender>,
  rounds: number,
): Promise<Map<string, number[]>> {
  const samples = new Map([...contenders.keys()].map((name) => [name, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of contenders) samples.get(name)!.push(await run());
  }
  return samples;
}

/** Heading, then numerator and denominator; a figure with no denominator is IOPS. */
export const COLUMNS: readonly (readonly [string, string, string?])[] = [
  ["our pair, IOPS", "ours"],
  ["SPDK's pair, IOPS", "spdk"],
  ["our pair ÷ SPDK's", "ours", "spdk"],
  ["our target ÷ SPDK's", "ourTarget", "spdk"],
  ["our initiator ÷ SPDK's", "ourInitiator", "spdk"],
  ["our pair ÷ fio null", "ours", "fio"],
  ["pcie://, IOPS", "pcie"],
  ["pcie:// ÷ fio null", "pcie", "fio"],
];

/** One figure for each column: the median over the rounds, or "-" where a peer is missing. */
export async function measure(
  workload: Workload,
  rounds: number,
  spdkBin?: string,
): Promise<string[]> {
  const ours = await fill(await startOurTarget(workload));
  const servers: Server[] = [ours];
  const contenders = new Map<string, Contender>();
  contenders.set("ours", () => ours.use((port) => runOurInitiator(port, workload)));
  if (spdkBin !== undefined) {
    const spdk = await fill(await startSpdkTarget(spdkBin, workload));
    servers.push(spdk);
    contenders.set("spdk", () => spdk.use((port) => runSpdkPerf(spdkBin, port, workload)));
    contenders.set("ourTarget", () => ours.use((port) => runSpdkPerf(spdkBin, port, workload)));
    contenders.set("ourInitiator", () => spdk.use((port) => runOurInitiator(port, workload)));
  }
  contenders.set("pcie", () => runOurLocalDrive(workload));
  if (isInstalled("fio")) {
    const command = ["fio", ...fioFlagsOf(workload), "--ioengine=null"];
    contenders.set("fio", async () => iopsIn(await output([HOST_CORE], command)));
  }

  const samples = await interleave(contenders, rounds);
  for (const server of servers) server.stop();
  return COLUMNS.map(([, numerator, denominator]) => {
    const above = samples.get(numerator);
    if (above && denominator === undefined) return `${(median(above) / 1000).toFixed(0)}k`;
    const below = samples.get(denominator ?? "");
    return above && below ? median(above.map((iops, i) => iops / below[i]!)).toFixed(2) : "-";
  });
}
