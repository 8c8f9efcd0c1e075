/** What watching costs a target: its CPU time for each command, with the ways taking turns. */

import { type ChildProcess, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startTarget, type TargetOptions } from "@nvmeof/api";
import { median } from "./median.js";
import { printHeading, printMachine, printRow } from "./printing.js";
import { HOST_CORE, output } from "./processes.js";

const NVMEOF = fileURLToPath(new URL("../../entry/nvmeof.js", import.meta.url));
const ROUNDS = 7;
const COMMANDS = 500_000;
/** Two queues, because the target would spin for a lone one, and that time would count. */
const JOB = [
  "--rw=randread",
  "--bs=4k",
  "--iodepth=64",
  "--numjobs=2",
  `--io_size=${COMMANDS * 2}k`,
];

interface Way {
  readonly options: TargetOptions;
  /** The filter of a `ctl trace`, and whether anything reads what that prints. */
  readonly trace?: { readonly filter: string; readonly isRead: boolean };
}

const WAYS: Record<string, Way> = {
  nothing: { options: { statistics: false } },
  statistics: { options: {} },
  metrics: { options: { metrics: "127.0.0.1:0" } },
  "a trace that matches nothing": { options: {}, trace: { filter: "status=error", isRead: true } },
  "a trace that is not read": { options: {}, trace: { filter: "queue=io", isRead: false } },
  "a trace of every command": { options: {}, trace: { filter: "queue=io", isRead: true } },
};

async function startTrace(control: string, trace: Way["trace"]): Promise<ChildProcess | undefined> {
  if (!trace) return undefined;
  const args = [NVMEOF, "ctl", `--control=${control}`, "trace", trace.filter];
  const child = spawn(process.execPath, args, {
    stdio: ["ignore", trace.isRead ? "ignore" : "pipe", "pipe"],
  });
  await once(child.stderr!, "data");
  return child;
}

/** Each way has a process, as code that has once watched commands is compiled differently. */
async function serve({ options, trace }: Way): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "nvmeof-bench-"));
  const control = join(folder, "ctl.sock");
  const target = await startTarget({ listen: ["tcp://127.0.0.1:0"], control, ...options });
  const tracer = await startTrace(control, trace);
  const measure = async (): Promise<number> => {
    const before = process.cpuUsage();
    await output([HOST_CORE], [process.execPath, NVMEOF, "run", `--target=${target.url}`, ...JOB]);
    const { user, system } = process.cpuUsage(before);
    return (user + system) / COMMANDS;
  };
  process.on("message", () => void measure().then((us) => process.send!(us)));
  process.send!("ready");
  await once(process, "disconnect");
  tracer?.kill("SIGKILL");
  await target.close();
  rmSync(folder, { recursive: true });
}

async function compareWays(): Promise<void> {
  const ways = Object.keys(WAYS).map((name) => ({
    name,
    child: fork(fileURLToPath(import.meta.url), [name]),
    times: [] as number[],
  }));
  await Promise.all(ways.map(({ child }) => once(child, "message")));
  // The first round is for warming up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { child, times } of ways) {
      child.send("measure");
      const [us] = (await once(child, "message")) as [number];
      if (round > 0) times.push(us);
    }
  }
  printMachine();
  printHeading(["what is on", "CPU time for a 4 KiB read, us", "against nothing"]);
  for (const { name, child, times } of ways) {
    child.disconnect();
    const ratios = times.map((us, round) => us / ways[0]!.times[round]!);
    printRow([name, median(times).toFixed(2), median(ratios).toFixed(2)]);
  }
}

const way = WAYS[process.argv[2] ?? ""];
await (way ? serve(way) : compareWays());
