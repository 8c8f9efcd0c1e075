import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { runJobs } from "@nvmeof/api";
import { control, type MethodName, type ResultOf } from "@nvmeof/live";

const ENTRY = fileURLToPath(new URL("../../../entry/nvmeof.js", import.meta.url));
const TIMING = { time_based: true, ramp_time: "500ms", runtime: "1500ms" };

export interface Job {
  readonly rw: "randread" | "randwrite";
  readonly bs: string;
  readonly iodepth: number;
}

export interface Measured {
  readonly meanUs: number;
  readonly iops: number;
  /** The mean latency by the target's own statistics. */
  readonly targetUs: number;
  /** How much of one core the target's main thread took. */
  readonly coreShare: number;
}

/** A target in a process of its own, as a user starts it, and this process as its host. */
export class TimedTarget {
  readonly #child: ChildProcess;
  readonly #url: string;
  readonly #folder: string;
  #runs = 0;

  static async start(flags: readonly string[]): Promise<TimedTarget> {
    const folder = mkdtempSync(join(tmpdir(), "nvmeof-bench-"));
    const own = ["--json", "--listen=tcp://127.0.0.1:0", `--control=${join(folder, "ctl")}`];
    const child = spawn(
      process.execPath,
      [ENTRY, "target", ...own, "--namespace=null,size=1g", ...flags],
      {
        stdio: ["ignore", "pipe", "ignore"],
      },
    );
    const [line] = (await once(createInterface(child.stdout), "line")) as [string];
    const { listeners } = JSON.parse(line) as { listeners: string[] };
    return new TimedTarget(child, listeners[0]!, folder);
  }

  private constructor(child: ChildProcess, url: string, folder: string) {
    this.#child = child;
    this.#url = url;
    this.#folder = folder;
  }

  async measure(job: Job): Promise<Measured> {
    const [startMs, startNs] = [performance.now(), this.#cpuNs()];
    const hostnqn = `nqn.2026-12.local.nvmeof:bench-${++this.#runs}`;
    const { jobs } = await runJobs({
      hostnqn,
      target: this.#url,
      jobs: [{ ...job, ...TIMING, size: "256m" }],
    });
    const { lat_ns: latency, iops } = jobs[0]![job.rw === "randread" ? "read" : "write"];
    const coreShare = (this.#cpuNs() - startNs) / 1e6 / (performance.now() - startMs);
    const { hosts } = (await this.status()).statistics!;
    const targetUs = hosts.find(({ nqn }) => nqn === hostnqn)!.latencyUs!.mean;
    return { meanUs: latency.mean / 1000, iops, targetUs, coreShare };
  }

  control(method: MethodName, text?: string): Promise<unknown> {
    return control({ socket: join(this.#folder, "ctl"), method, text, timeout: 60 });
  }

  status(): Promise<ResultOf<"status">> {
    return this.control("status") as Promise<ResultOf<"status">>;
  }

  async stop(): Promise<void> {
    this.#child.kill();
    await once(this.#child, "exit");
    rmSync(this.#folder, { recursive: true });
  }

  /** Linux's count of the time that it has run. */
  #cpuNs(): number {
    return parseInt(readFileSync(`/proc/${this.#child.pid!}/schedstat`, "utf8"));
  }
}
