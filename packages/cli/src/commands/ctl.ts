import { control, type MethodName } from "@nvmeof/live";
import { formatControlResult } from "@nvmeof/report";
import { printableJson, didYouMean, UsageError } from "@nvmeof/wire";
import type { Command } from "commander";
import { type Context, toNumber } from "../options.js";
import { printTrace, recordTrace } from "./ctl-trace.js";

interface CtlFlags {
  readonly control: string;
  readonly timeout: number;
  readonly iolog?: string;
}

type Verb = MethodName | "trace";

/** What follows each verb, in brackets where it may be left out. */
const ARGUMENTS: Readonly<Record<Verb, string>> = {
  status: "",
  save: "FILE",
  trace: "[opcode=read,nsid=1,host=HOSTNQN,status=error,count=10]",
  "namespace.get": "nsid=1",
  "namespace.add": "[SPEC]",
  "namespace.resize": "nsid=1,size=2g",
  "namespace.remove": "nsid=1",
  "namespace.allow": "HOSTNQN,nsid=1",
  "namespace.deny": "HOSTNQN,nsid=1",
  "subsystem.get": "[NQN]",
  "subsystem.add": "NQN",
  "subsystem.set": "NQN max-io-queues=4",
  "subsystem.remove": "NQN",
  "controller.get": "cntlid=1",
  "listener.get": "URL",
  "listener.add": "URL",
  "listener.remove": "URL",
  "listener.attach": "URL subsystem=NQN",
  "listener.detach": "URL subsystem=NQN",
  "host.get": "HOSTNQN",
  "host.allow": "HOSTNQN",
  "host.deny": "HOSTNQN",
  "host.forget": "HOSTNQN",
  "ana.set": "listener=URL,group=1,state=inaccessible[,subsystem=NQN]",
  "referral.get": "URL",
  "referral.add": "URL",
  "referral.remove": "URL",
  "fault.get": "ID",
  "fault.add": "status=unrecovered-read-error,opcode=read,lba=2048-4095,count=3",
  "fault.list": "",
  "fault.clear": "[ID]",
  "model.fail": "NAME",
  "model.restore": "NAME",
};
const METHODS = Object.keys(ARGUMENTS) as Verb[];

const wordsOf = (method: Verb): string => method.replace(".", " ");
const usageOf = (method: Verb): string => `${wordsOf(method)} ${ARGUMENTS[method]}`.trim();

export function addCtl(program: Command, context: Context): void {
  const { terminal } = context;
  const verbs = METHODS.map((method) => `  ${usageOf(method)}`).join("\n");
  program
    .command("ctl")
    .description("look into a running target, change it, and arm faults")
    .argument("<verb...>", "one of the verbs below")
    .requiredOption("--control <socket>", "the socket that the target was given")
    .option("--timeout <seconds>", "how long to wait for the answer; 0 for ever", toNumber, 60)
    .option("--iolog <file>", "with trace: write the I/O as a log that read_iolog replays")
    .option("--json", "print JSON, even on failure")
    .addHelpText(
      "after",
      `\nVerbs:\n${verbs}\n\nWith several subsystems, add subsystem=NQN to a namespace, a controller or a host.`,
    )
    .action(async (words: string[], { control: socket, timeout, iolog }: CtlFlags) => {
      const [method, text] = requestOf(words);
      if (iolog !== undefined) {
        if (method !== "trace") throw new UsageError("--iolog is only for trace");
        return recordTrace({ socket, text, timeout, iolog }, context);
      }
      if (method === "trace") return printTrace({ socket, text, timeout }, context);
      const result = await control({ socket, method, text, timeout });
      terminal.print(
        terminal.json ? `${printableJson(result, 2)}\n` : formatControlResult(method, result),
      );
    });
}

/** The words after the verb are one text, so `nsid=1 size=2g` is `nsid=1,size=2g`. */
function requestOf(words: readonly string[]): [Verb, string | undefined] {
  const length = METHODS.some((each) => each === words[0] && !each.includes(".")) ? 1 : 2;
  const named = words.slice(0, length);
  // `get subsystem` reads as well as `subsystem get`.
  const verb = (words[0] === "get" ? named.toReversed() : named).join(" ");
  const method = METHODS.find((each) => wordsOf(each) === verb);
  if (!method) {
    const all = METHODS.map(wordsOf);
    const related = all.filter((each) => each.split(" ").includes(words[0]!));
    const advice = verb === words[0] && related.length > 0 ? `use ${related.join(" or ")}` : "";
    throw new UsageError(
      `there is no verb "${named.join(" ")}"; ${advice || didYouMean(verb, all)}`,
    );
  }
  const rest = words.slice(length).map((word) => word.replace(/^,|,$/g, ""));
  const form = ARGUMENTS[method];
  const isFile = method === "save";
  const [fewest, most] = [/^[^[]/.test(form) ? 1 : 0, form === "" ? 0 : isFile ? 1 : Infinity];
  if (rest.length < fewest || rest.length > most) {
    throw new UsageError(`write it as: ${usageOf(method)}`);
  }
  if (isFile) return [method, words[1]];
  return [method, rest.length > 0 ? rest.join(",") : undefined];
}
