import { availableParallelism, totalmem } from "node:os";
import type { FileSettings } from "@nvmeof/host-runtime";
import { PAGE_BYTES } from "@nvmeof/nvme";
import { type JobInput, type JobSet, readJobs } from "@nvmeof/workload";
import { readFileBounded } from "../read-bounded.js";
import { readIolog } from "./log-files.js";
import { checkApart } from "./outputs.js";

/** Reads jobs with this machine's files and variables, and passes on the notes. */
export function loadJobs(input: JobInput, { onNote, outputs }: FileSettings = {}): JobSet {
  const read = new Set<string>();
  // A file that was handed over must not be able to quote this process's secrets back, nor its files.
  const hasHeld = input.files?.some((file) => typeof file !== "string");
  const jobSet = readJobs(input, {
    variables: hasHeld ? undefined : process.env,
    readIolog: hasHeld ? undefined : readIolog,
    cpuCount: availableParallelism(),
    pageBytes: PAGE_BYTES,
    memoryMiB: Math.floor(totalmem() / 2 ** 20),
    readFile(path, maxBytes) {
      const bytes = readFileBounded(path, maxBytes);
      read.add(path);
      return bytes;
    },
  });
  for (const path of read) checkApart("the job file", path, outputs);
  const replayed = jobSet.jobs.flatMap(({ replay }) => replay?.logs ?? []);
  for (const { path } of new Set(replayed)) checkApart("the log", path, outputs);
  for (const note of jobSet.notes) onNote?.(note);
  return jobSet;
}
