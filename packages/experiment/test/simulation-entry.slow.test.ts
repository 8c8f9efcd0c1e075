import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { createShield, retireShield } from "@nvmeof/live/thread-shield";
import { expect, it, onTestFinished } from "vitest";

const ENTRY = new URL("../dist/workers/simulation-entry.cjs", import.meta.url);

// Node would abort the process if one were ended while it links the modules.
it("has the parent wait for every thread that is loading the simulator", async () => {
  const shield = createShield();
  const loading = () => Atomics.load(shield, 0);
  const start = () => new Worker(ENTRY, { workerData: { nvmeofShield: shield }, execArgv: [] });
  const threads = [start(), start()];
  onTestFinished(async () => void (await Promise.all(threads.map((each) => each.terminate()))));
  const isRunning = ({ threadId }) => threadId >= 0;
  while (loading() < 2 && threads.every(isRunning)) await sleep(1);
  expect(loading()).toBe(2);
  retireShield(shield);
  expect(loading()).toBe(0);
});
