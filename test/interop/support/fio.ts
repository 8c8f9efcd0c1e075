import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { FioReport } from "@nvmeof/workload";
import { FakeDevice, MIB, type Outcome, readText, run } from "../../support/workload.js";

export const ON_A_FILE = "ioengine=psync filename=disk";

export const fio = (...args: string[]): string => execFileSync("fio", args, { encoding: "utf8" });

/** Runs one job file, given with spaces for line ends, through fio and through the engine. */
export function runBoth(job: string, device = new FakeDevice({ stores: true })) {
  const text = `[global] ioengine=null [a] ${job}`.replaceAll(" ", "\n");
  const cwd = mkdtempSync(join(tmpdir(), "nvmeof-fio-"));
  try {
    writeFileSync(join(cwd, "job.fio"), text);
    writeFileSync(join(cwd, "disk"), new Uint8Array(MIB));
    const flags = ["--write_iolog=issued", "--output-format=json+,normal", "job.fio"];
    const output = execFileSync("fio", flags, { cwd, encoding: "utf8", stdio: "pipe" });
    const files = Object.fromEntries(
      readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name))]),
    );
    const json = /^\{$.*^\}$/ms.exec(output)![0].replace(/"write_iolog" : "issued",/, "");
    return {
      ours: run(readText(text), device),
      theirs: JSON.parse(json) as FioReport,
      json,
      text: output.replace(/^\{$.*^\}$/ms, ""),
      files,
      issued: [...(String(files.issued).match(/(read|write|trim) \d+ \d+$/gm) ?? [])],
    };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** As fio's I/O log has them. */
export const issuedBy = ({ device }: Outcome): string[] =>
  device.log.flatMap(({ kind, offset, length }) =>
    kind === "flush" ? [] : `${kind} ${offset} ${length}`,
  );

export const counts = ({ jobs }: FioReport) =>
  jobs.map((job) => ({
    name: job.jobname,
    group: job.groupid,
    error: job.error,
    options: job["job options"],
    moved: [job.read, job.write, job.trim].map((each) => [each.total_ios, each.io_bytes]),
    flushes: job.sync.lat_ns.N,
  }));
