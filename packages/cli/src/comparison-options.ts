/** The flags of a comparison, which `compare` and `explore` share. */

import type { CompareOptions } from "@nvmeof/api";
import { baselineSourceOf, PRESET_NAMES } from "@nvmeof/experiment";
import { type Command, InvalidArgumentError } from "commander";
import { addOutputOptions, type OutputFlags } from "./comparison-output.js";
import { collect, collectSetting, type Context, pairOf, toNumber } from "./options.js";
import { addWorkloadOptions, type WorkloadFlags, workloadOptionsOf } from "./workload-options.js";

type Candidates = NonNullable<CompareOptions["candidates"]>;
type Texts = Record<string, string>;

/** The flags that are options of the library under the same name. */
const SAME_NAMES = [
  ...(["live", "transports", "scenario", "set", "sweep", "fail"] as const),
  ...(["baseline", "budget", "shard", "seed", "ios"] as const),
];

export interface CompareFlags
  extends WorkloadFlags, OutputFlags, Pick<CompareOptions, (typeof SAME_NAMES)[number]> {
  readonly candidate?: Candidates;
  readonly dryRun?: boolean;
}

const toList = (text: string): string[] => text.split(",").map((item) => item.trim());

function collectSweep(text: string, earlier: Record<string, string[]> = {}): typeof earlier {
  const [key, values] = pairOf(text, "KEY=A,B,C");
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`Sweep ${key} only once.`);
  return { ...earlier, [key]: toList(values) };
}

function collectBudget(text: string, earlier: Texts = {}): Texts {
  const limits = toList(text).map((each): [string, string] => {
    const [figure, limit] = pairOf(each, "a limit such as p99=200us");
    return [figure.toLowerCase().replace(/^p99\.9$/, "p999"), limit];
  });
  return { ...earlier, ...Object.fromEntries(limits) };
}

function collectCandidate(text: string, earlier: Candidates = []): Candidates {
  // A value may hold commas of its own, as in bs=4k,8k.
  const [head = "", ...settings] = text.split(/,(?=[^,=]+=)/);
  const [, label, transport] = /^([^=]+)=([^=,]+)$/.exec(head) ?? [];
  if (label === undefined || transport === undefined) {
    throw new InvalidArgumentError("Write LABEL=TRANSPORT[,KEY=VALUE]...");
  }
  const set = settings.reduce<Texts>((all, each) => collectSetting(each, all), {});
  return [...earlier, { label, transport, set }];
}

export function addComparisonOptions(command: Command): Command {
  command
    .option(
      "--transports <list>",
      "pcie,roce,iwarp,ib,tcp,fc unless given; the model also has roce-v1, fcoe and scsi",
      toList,
    )
    .option(
      "--candidate <label=transport,key=value...>",
      "a transport with settings of its own",
      collectCandidate,
    )
    .option("--scenario <file>", `the hardware, in YAML or JSON; or ${PRESET_NAMES.join(", ")}`)
    .option(
      "--set <key=value>",
      "a scenario key or a fio option, which beats the files",
      collectSetting,
    )
    .option("--sweep <key=a,b,c>", "try each value; several give every combination", collectSweep)
    .option(
      "--fail <name>",
      "fail a fabric, switch, link, port or controller once the run has settled",
      collect,
    )
    .option("--dry-run", "print the modelled network with its names, and simulate nothing")
    .option(
      "--baseline <[fabric=]file>",
      "fit the model to fio's JSON from your own drive, or from your own fabric",
      collect,
    )
    .option(
      "--budget <figure=time>",
      "such as p99=200us: who meets it, and up to how many IOPS",
      collectBudget,
    )
    .option("--shard <i/n>", "do one part of the work, for nvmeof merge to join")
    .option("--seed <number>", "the same seed gives the same figures (default: 1)", toNumber)
    .option("--ios <count>", "measure this many I/Os, steady or not", toNumber)
    .option("--live", "time real I/O on this machine, in place of the model")
    .option(
      "--target <url>",
      "with --live: measure this running target, not one of our own",
      collect,
    );
  addOutputOptions(command);
  return addWorkloadOptions(
    command,
    "simulations at once (default: one a core); with --live, as in run",
  );
}

export async function comparisonOptionsOf(
  flags: CompareFlags,
  context: Context,
): Promise<CompareOptions> {
  const { scenario } = flags;
  const baseline = (flags.baseline ?? []).map((each) => baselineSourceOf(each).path);
  const isFile = typeof scenario === "string" && !PRESET_NAMES.includes(scenario);
  return {
    ...(await workloadOptionsOf(flags, context, isFile ? [scenario, ...baseline] : baseline)),
    ...Object.fromEntries(SAME_NAMES.map((name) => [name, flags[name]])),
    targets: flags.target,
    candidates: flags.candidate,
  };
}
