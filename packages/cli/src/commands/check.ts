import { check, type CheckResult } from "@nvmeof/api";
import type { Command } from "commander";
import { addAddressedCommand, type AddressFlags, urlOf } from "../address-flags.js";
import { ExitStatus } from "../exit-status.js";
import { type Context, hostOptionsOf } from "../options.js";
import { OutputFile } from "../output-file.js";
import { outputsOf } from "../outputs.js";

const USUAL_WIDTH = 100;
const LEAST_WIDTH = 40;

interface CheckFlags extends AddressFlags {
  readonly allowWrites?: boolean;
  readonly only?: string[];
  readonly junit?: string;
  readonly list?: boolean;
  readonly details?: boolean;
}

const collectNames = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(",").map((name) => name.trim()),
];

export function addCheck(program: Command, context: Context): void {
  const command = addAddressedCommand(program, "check", "check a target against the NVMe standard")
    .option("--allow-writes", "also run the checks that write, or could disturb other hosts")
    .option("--only <id>", "run only these checks or families; may be repeated", collectNames)
    .option("--junit <file>", "also write the results as JUnit XML")
    .option("--details", "show what each check sent and received, even if it passes")
    .option("--list", "list the checks, and run none")
    .action((url: string | undefined, flags: CheckFlags) =>
      flags.list ? list(flags, context) : run(urlOf(url, flags), flags, context),
    );
  const timeout = command.options.find(({ long }) => long === "--io-timeout")!;
  timeout.description = "fail a check that waits this long for an answer (default: 5)";
}

async function list({ only }: CheckFlags, { terminal }: Context): Promise<void> {
  const { chooseChecks } = await import("@nvmeof/check");
  const { formatCheckList } = await import("@nvmeof/report/check");
  const checks = chooseChecks(only).map(({ id, title, rule, severity, writes = false }) => {
    return { id, title, rule, severity, writes };
  });
  terminal.result(checks, formatCheckList, { checks });
}

async function run(
  url: string,
  flags: CheckFlags,
  { terminal, interruption }: Context,
): Promise<void> {
  const { allowWrites, only, details = false } = flags;
  outputsOf({ output: flags.junit, pcap: flags.pcap }, []);
  const junit = flags.junit === undefined ? undefined : new OutputFile(flags.junit);
  // Loaded only now, so that the other commands start without the suite.
  const { CheckText, formatJunit } = await import("@nvmeof/report/check");
  const width = Math.max(terminal.width ?? USUAL_WIDTH, LEAST_WIDTH);
  const text = new CheckText({
    width,
    details,
    hasColour: process.stdout.isTTY && !process.env.NO_COLOR,
  });
  const reworded = (each: CheckResult): CheckResult => ({
    ...each,
    detail: terminal.reword(each.detail),
  });
  const options = await hostOptionsOf(flags, terminal);
  if (allowWrites) {
    // What a check has changed must be put back, and each wait on the way has a limit of its own.
    interruption.allowWindingUp(Infinity);
    interruption.signal.addEventListener("abort", () =>
      terminal.note("putting back what has been changed; a second Ctrl-C would leave it"),
    );
  }
  const found = await check(url, {
    ...{ ...options, allowWrites, only, signal: interruption.signal },
    onResult(each) {
      interruption.allowWindingUp(Infinity);
      if (!terminal.json) terminal.print(text.result(reworded(each)));
    },
  });
  const report = { ...found, checks: found.checks.map(reworded) };
  terminal.result(report, () => text.summary(report));
  const problem = junit?.write([formatJunit(report)]);
  if (problem !== undefined) terminal.complain(problem);
  if (report.interrupted) process.exitCode = ExitStatus.interrupted;
  else if (problem !== undefined || report.checks.some(({ result }) => result === "fail")) {
    process.exitCode = ExitStatus.failed;
  }
}
