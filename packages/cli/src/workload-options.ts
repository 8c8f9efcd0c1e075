import { secretFilesOf } from "@nvmeof/config";
import type { WorkloadOptions } from "@nvmeof/host-runtime";
import type { JobInput, OptionText } from "@nvmeof/workload";
import { type Command, InvalidArgumentError } from "commander";
import {
  addHostOptions,
  collect,
  type Context,
  type HostFlags,
  hostOptionsOf,
  toNumber,
} from "./options.js";
import { outputsOf } from "./outputs.js";
import { addEtaOptions, type EtaFlags } from "./progress-line.js";

/** What `run` and `compare` share. */
export interface WorkloadFlags extends HostFlags, EtaFlags {
  readonly override?: OptionText[];
  readonly section?: string[];
  readonly target?: string[];
  readonly nsid?: number;
  readonly map?: Record<string, number>;
  readonly allowWrites?: boolean;
  readonly threads?: number;
  readonly output?: string;
  readonly readonly?: boolean;
}

function collectOverride(text: string, earlier: OptionText[] = []): OptionText[] {
  const [name = "", value] = text.split(/=(.*)/s);
  return [...earlier, { name, value }];
}

function collectMapping(
  text: string,
  earlier: Record<string, number> = {},
): Record<string, number> {
  const [, filename, nsid] = /^(.+)=(\d+)$/s.exec(text) ?? [];
  if (filename === undefined) throw new InvalidArgumentError("Write FILENAME=NSID.");
  return { ...earlier, [filename]: Number(nsid) };
}

export function addWorkloadOptions(command: Command, threadsHelp: string): Command {
  command
    .argument("[jobfile...]", "fio job files")
    .option("--override <key=value>", "a fio option that beats the job file", collectOverride)
    .option("--section <name>", "run only this job", collect)
    .option("--output <file>", "write the result to a file, and not to stdout")
    .option("--readonly", "refuse a job that writes or trims")
    .option("--nsid <nsid>", "the namespace to use", toNumber)
    .option("--map <filename=nsid>", "the namespace for a job's filename", collectMapping)
    .option("--allow-writes", "let jobs destroy data on a namespace that is not scratch")
    .option("--threads <count>", threadsHelp, toNumber)
    .addHelpText(
      "after",
      "\nfio's options work as flags too: --rw=randread --bs=4k --iodepth=32 --runtime=10",
    );
  addEtaOptions(command);
  return addHostOptions(command, false);
}

export function jobInputOf(
  files: string[],
  flags: WorkloadFlags,
  fio: readonly OptionText[],
): JobInput {
  return {
    files,
    options: fio,
    overrides: flags.override,
    sections: flags.section,
    readOnly: flags.readonly,
  };
}

/** `inputs` are the files that the command reads, beside its jobs and its secrets. */
export async function workloadOptionsOf(
  flags: WorkloadFlags,
  context: Context,
  inputs: readonly string[] = [],
): Promise<WorkloadOptions> {
  const { nsid, map, allowWrites, threads } = flags;
  const { terminal, interruption } = context;
  const outputs = outputsOf(flags, [...inputs, ...secretFilesOf(flags)]);
  if (flags.output !== undefined) terminal.sendResultsTo(flags.output);
  return {
    ...(await hostOptionsOf(flags, terminal)),
    ...{ nsid, map, allowWrites, threads, outputs },
    signal: interruption.signal,
    onProgress(progress) {
      interruption.allowWindingUp();
      terminal.showProgress(progress, flags);
    },
  };
}
