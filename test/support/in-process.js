// Starting Node takes longer than most commands do, so a test of many may run them in its own process.

import { Buffer } from "node:buffer";
import process from "node:process";
import { main } from "@nvmeof/cli";

const EVENTS = [
  ...["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => [process, signal]),
  [process.stdout, "error"],
  [process.stderr, "error"],
];

/** Runs `nvmeof` here, one command at a time. Each character of its output stands for one byte. */
export async function nvmeofHere(...args) {
  const result = { status: 0, stdout: "", stderr: "" };
  const listeners = EVENTS.map(([emitter, event]) => emitter.listeners(event));
  const writers = ["stdout", "stderr"].map((name) => [name, process[name].write]);
  for (const [name] of writers) {
    process[name].write = (part) => (result[name] += Buffer.from(part).toString("latin1"));
  }
  try {
    await main(args);
    return { ...result, status: process.exitCode ?? 0 };
  } finally {
    process.exitCode = undefined;
    for (const [name, write] of writers) process[name].write = write;
    EVENTS.forEach(([emitter, event], index) => {
      for (const each of emitter.listeners(event).slice(listeners[index].length))
        emitter.off(event, each);
    });
  }
}
