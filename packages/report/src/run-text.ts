import type { RunResult } from "@nvmeof/api";
import type { DryRun, RunProgress } from "@nvmeof/host-runtime";
import { formatSize } from "@nvmeof/wire";
import { counted } from "./counted.js";
import { formatFioText } from "./fio-text.js";
import { formatCount } from "./fio-units.js";
import { printable } from "./printable.js";

/** fio's own text, under a line that says how the figures came about. */
export function formatRun(result: RunResult): string {
  const { mode, transport, ioQueues, maxInFlight, interrupted, running } = result.nvmeof;
  const queues = counted(ioQueues, "I/O queue");
  const heading = `nvmeof: ${mode} over ${transport}, ${queues}, at most ${maxInFlight} in flight`;
  const state = interrupted ? "interrupted" : running && "still running";
  const mark = state ? `\nnvmeof: ${state}, so these are the figures so far` : "";
  return `${heading}${mark}\n\n${formatFioText(result).trim()}\n`;
}

export function formatDryRun({ target, subsystem, jobs, refusal }: DryRun): string {
  const lines = jobs.map((job) => {
    const action = job.changesData ? "CHANGE" : "only read";
    const shape = `${job.rw}, numjobs=${job.numjobs}, iodepth=${job.iodepth}`;
    const namespace = `namespace ${job.nsid} (${formatSize(job.namespaceSize)})`;
    return `  ${job.name} (${shape}) would ${action} bytes ${job.start} to ${job.end} of ${namespace}`;
  });
  const heading = `Dry run on ${target.endsWith(subsystem) ? target : `${subsystem} at ${target}`}:`;
  const ending = refusal ? [`It would be refused: ${refusal}`] : [];
  return printable([heading, ...lines, ...ending, ""].join("\n"));
}

/** The rates are those since `before`, if that is from the same jobs. */
export function formatProgress(now: RunProgress, before: RunProgress | undefined): string {
  if (now.simulations) {
    const { done, total, oldest } = now.simulations;
    const settling =
      oldest &&
      `settling: ${formatCount(oldest.ios)} I/Os, ${Math.floor(100 * oldest.budgetShare)}% of budget`;
    const parts = [`${done} of ${total} simulations done`, settling ?? [], now.jobs.join(", ")];
    return `${now.seconds.toFixed(0)} s  ${parts.flat().join("  ")}`;
  }
  const isSame = before && before.jobs.join() === now.jobs.join() && before.seconds < now.seconds;
  const since = isSame ? before : { seconds: 0, ios: 0, bytes: 0 };
  const seconds = now.seconds - since.seconds;
  const iops = formatCount(Math.round((now.ios - since.ios) / seconds));
  const bandwidth = formatSize(Math.round((now.bytes - since.bytes) / seconds));
  const eta = now.secondsLeft === undefined ? "" : `eta ${Math.ceil(now.secondsLeft)} s  `;
  return `${now.seconds.toFixed(0)} s  ${iops} IOPS  ${bandwidth}/s  ${eta}${now.jobs.join(", ")}`;
}
