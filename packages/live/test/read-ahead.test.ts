import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { spinForInput as wait } from "../src/input-wait.js";
import { ReadAhead } from "../src/read-ahead.js";
import { descriptorOf } from "../src/socket-handle.js";

/** Each turn takes a millisecond. The time runs on from test to test, as the thread's state does. */
let nowMs = performance.now();

function turnsUntilTry(readAhead, socket) {
  let turns = 0;
  while (!readAhead.isWorthTrying(socket, ++nowMs)) turns++;
  return turns;
}

it("pauses ever longer, up to a bound, while it finds nothing, and recovers", () => {
  const [readAhead, socket] = [new ReadAhead(), {}];
  turnsUntilTry(readAhead, socket);
  const pauseAfterMiss = () => {
    readAhead.foundNothing();
    return turnsUntilTry(readAhead, socket);
  };
  const pauses = Array.from({ length: 14 }, pauseAfterMiss);
  expect(pauses).toEqual([1, 3, 7, 15, 31, 63, 127, 255, 511, 1023, 2047, 4095, 4096, 4096]);
  for (let i = 0; i < 13; i++) readAhead.foundData();
  expect(pauseAfterMiss()).toBe(1);
});

it.each([
  { everyMs: 20, share: 0 },
  { everyMs: 100, share: 0 },
  { everyMs: 2500, share: 2498 / 2500 },
])(
  "beside a socket of any group that is read every $everyMs ms, tries in $share of its turns",
  ({ everyMs, share }) => {
    const [readAhead, socket, neighbour] = [new ReadAhead(), {}, {}];
    const triesInRound = () => {
      expect(new ReadAhead().isWorthTrying(neighbour, ++nowMs)).toBe(false);
      return Array.from({ length: everyMs - 1 }).filter(() =>
        readAhead.isWorthTrying(socket, ++nowMs),
      ).length;
    };
    const [, ...tries] = Array.from({ length: 4 }, triesInRound);
    expect(tries.map((count) => count / everyMs)).toEqual([share, share, share]);
  },
);

it.each([
  ["a shallow queue", "deep", [1, 1, 7], [false, false, false]],
  ["a deep queue, while it is owed an answer", "deep", [8, 1, 0, 1], [true, true, false, true]],
  ["a polled queue", "all", [1, 0], [true, false]],
  ["a queue that may not spin", "none", [32, 1], [false, false]],
])("decides whether to wait for %s", (_, spinning, writes, waits) => {
  const readAhead = new ReadAhead(spinning, (fd, patienceMs) => patienceMs > 0);
  expect(writes.map((count) => readAhead.mayHaveInput(3, count, 0))).toEqual(waits);
});

it("waits for the rest of a message on a deep queue, though it has written nothing", () => {
  const readAhead = new ReadAhead("deep", (fd, patienceMs) => patienceMs > 0);
  expect(readAhead.mayHaveInput(3, 0, 0, true)).toBe(false);
  readAhead.mayHaveInput(3, 32, 0);
  expect(readAhead.mayHaveInput(3, 0, 0, true)).toBe(true);
});

it("stops waiting for a queue that is no longer deep", () => {
  const readAhead = new ReadAhead("deep", (fd, patienceMs) => patienceMs > 0);
  readAhead.mayHaveInput(3, 32, 0);
  const waits = Array.from({ length: 100 }, () => readAhead.mayHaveInput(3, 1, 0));
  expect(waits.lastIndexOf(true)).toBe(62);
});

it.each([
  ["deep", [1, 1, 0.2]],
  ["none", [0, 0, 0]],
])("waits longer for large transfers, when spinning is %s", (spinning, expected) => {
  const waits = [];
  const readAhead = new ReadAhead(spinning, (fd, patienceMs) => waits.push(patienceMs) > 0);
  readAhead.mayHaveRest(3);
  readAhead.mayHaveInput(3, 4, 256 * 1024);
  readAhead.mayHaveInput(3, 8, 32 * 1024);
  expect(waits).toEqual(expected);
});

it.runIf(process.platform === "linux")("sees a socket's input without taking it", async () => {
  const server = createServer({ pauseOnConnect: true }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const client = connect(server.address().port, "127.0.0.1");
  const [accepted] = await once(server, "connection");
  expect(wait(descriptorOf(accepted), 1)).toBe(false);
  await once(client.end("x"), "finish");
  expect(wait(descriptorOf(accepted), 5000)).toBe(true);
  expect((await accepted.toArray()).join()).toBe("x");
});
